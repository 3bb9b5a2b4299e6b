"""Pages, put together, are the whole report."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reports.queries import keyset, pages
from reports.queries.orders import SourceOrder
from reports.queries.sources import SourceFilter, list_sources
from reports.summaries.name_search import index_names, note_names
from store.codes import Verdict
from store.schema.evidence import sources
from tests.support.rows import insert_rows

FILTERS = st.builds(
    SourceFilter,
    verdicts=st.lists(st.sampled_from(Verdict), max_size=3),
    name=st.sampled_from([None, "shop", "SHOP1", "news22", "s_o", "nothing"]),
    since=st.sampled_from([None, 3.0]),
    review=st.booleans(),
)


@pytest.fixture
def filled(store, monkeypatch):
    """With many ties, and windows so small that most pages meet the edge of one."""
    monkeypatch.setattr(keyset, "WINDOW_ROWS", 7)
    monkeypatch.setattr(pages, "FEW_SOURCES", 9)
    chance = random.Random(0)
    rows = [
        (f"{chance.choice(['shop', 'news'])}{number}.test", "host", chance.choice(list(Verdict)).value,
         chance.randrange(4), chance.randrange(3), chance.choice([0.0, 0.1, 1 / 3]),
         float(chance.randrange(5)), chance.random() < 0.3)
        for number in range(80)
    ]  # fmt: skip
    with store.transaction() as connection:
        insert_rows(connection, sources, "name kind verdict images flagged lower last_seen review", rows)
        note_names(connection, [row[0] for row in rows])
    index_names(store)
    return store


@settings(max_examples=50)
@given(which=FILTERS, order=st.sampled_from(SourceOrder), limit=st.sampled_from([1, 5, 7, 100]))
def test_pages_of_sources_miss_none_and_repeat_none(filled, which, order, limit):
    with filled.snapshot() as connection:
        page = pages.sources_page(connection, which, order, None, limit)
        found = list(page.items)
        while page.next:
            page = pages.sources_page(connection, which, order, page.next, limit)
            assert len(page.items) <= limit
            found += page.items
        assert [row["source"] for row in found] == [
            row["source"] for row in list_sources(connection, which, order)
        ]
