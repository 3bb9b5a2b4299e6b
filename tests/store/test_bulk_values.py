from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import delete, select

from store.schema.evidence import results
from tests.support.rows import insert_rows

COLUMNS = "key url job_id outcome detail is_image sha256 seen_at"
TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\0")) | st.text('\\"{},NUL \n')
NUMBER = st.integers(-(2**63), 2**63 - 1)
OPTIONAL = [st.none() | kind for kind in (TEXT, st.booleans(), st.binary(), st.floats(allow_nan=False))]


@given(st.lists(st.tuples(NUMBER, TEXT, NUMBER, TEXT, *OPTIONAL), max_size=5, unique_by=lambda row: row[0]))
@example([(1, "NULL", 1, "", "null", None, b"", None), (2, '","', 1, "\\", None, None, None, 1e-7)])
def test_any_values_come_back_as_they_went_in(store, rows):
    with store.transaction() as connection:
        connection.execute(delete(results))
        assert insert_rows(connection, results, COLUMNS, rows) == len(rows)
        found = connection.execute(select(results.c[*COLUMNS.split()]).order_by(results.c.key))
        assert list(map(tuple, found)) == sorted(rows, key=lambda row: row[0])
