import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scheduler.inputs.lists import BadLine, Entry, Fault, ListError, Side, read_list
from tests.scheduler.inputs.test_read_list import A, B, read, texts

LINK = "https://mail.test/reset?token=1"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Reported by;Site visited by student\nj.smith;a.test\n", "'Site visited by student', may be about"),
        ("Reported by;Site visited by student\na.green;a.test\n", "several columns"),
        ("Reported by\nj.smith\nann.green\n", "'Reported by', may be about people"),
        ("Reported by;Comment\nj.smith;rude\n", "no column"),
        ("Reported by;Comment\na.green;rude\n", "may be about people"),
        (f"a.test\t{LINK}\n", "several columns"),
        ("host,query\ngateway.test,a.test\n", "several columns"),
        ('{"asked": "a.test", "via": "https://dns.test/dns-query"}', "several columns"),
        (f"time,client,url\n1,pc7,{LINK}\n", "people's visits.*'url:host'"),
        (f"Date;User;URL\n1;ann;{LINK}\n", "people's visits"),
        (f"1,10.0.0.7,{LINK}\n", "people's visits.*'3:host'"),
        (json.dumps({"src_ip": "pc7", "url": LINK}), "people's visits"),
    ],
)
def test_a_column_that_could_be_private_or_wrong_is_never_guessed(content, cause):
    with pytest.raises(ListError, match=cause) as refusal:
        read(content)
    assert not [word for word in ("smith", "green", "token", "10.0.0") if word in str(refusal.value)]


@pytest.mark.parametrize(
    ("content", "column", "read_as", "entries"),
    [
        ("Wer;Seite\nj.smith;a.test\n", None, "by its column 'Seite'", ["a.test"]),
        ("j.smith,a.test\n", None, "by its column 2", ["a.test"]),
        (json.dumps({"image": {"url": A}}), None, "by its key 'image.url'", [A]),
        (f"date,user,url\n1,ann,{A}\n", None, "by its column 'url'", [A]),
        (f"client,url\npc7,{LINK}\n", "url", "by its column 'url'", [LINK]),
        (f"client,url\npc7,{LINK}\n", "url:host", "by its column 'url', hosts only", ["mail.test"]),
        (f"url\n{LINK}\n", "url:host", "by its column 'url', hosts only", ["mail.test"]),
        ("client,domain\n1,a.test\n2,anns-pc.lan\n", None, "by its column 'domain', hosts only", ["a.test"]),
        (f"{A}\n", None, None, [A]),
    ],
)
def test_the_column_that_was_taken_is_said(content, column, read_as, entries):
    found = read_list(io.BytesIO(content.encode()), "list", column)
    assert (found.read_as, [entry.text for entry in found]) == (read_as, entries)


@given(
    st.lists(st.sampled_from(["Wer", "Name", "Seite", "Student", "Found by", "x"]), min_size=2, max_size=2),
    st.sampled_from(["j.smith", "ann.lee", "a.green", "j.smith@school.test"]),
    st.sampled_from(["a.test", A]),
    st.sampled_from(",;\t|"),
    st.sampled_from([1, -1]),
    st.booleans(),
)
def test_people_beside_sites_are_never_taken_whatever_the_headings(
    names, person, site, delimiter, order, headed
):
    rows = [names] * headed + [[person, site][::order]] * 3
    try:
        found = texts("".join(delimiter.join(row) + "\n" for row in rows))
    except ListError:
        return
    assert person not in found


def test_a_name_before_a_note_is_no_domain():
    assert texts(f"j.smith saw this\nj.smith {A}\na.test A pupil saw this\n") == [1, 2, "a.test"]
    assert texts(f"a.green {A}\na.green   b.test\n10.0.0.7 j.smith\na.test b.test\n") == [
        1,
        2,
        3,
        "a.test",
        "b.test",
    ]


def test_a_row_that_starts_like_a_comment_is_read_or_reported():
    assert texts(f'# export\ntitle,url\n# 1 of 2,{A}\n# the rest\n"# 2, a dog",{A}\nx,{A}\n') == [A] * 3
    assert texts(f"# 1\t{A}\nx\t{B}\n") == texts(f"no\turl\n# 1\t{A}\n# 2\t{B}\n") == [A, B]
    for content in (f"id,url\n# 1,{A}\n2,{A}\n", f"url,id\n# {A},1\n{A},2\n", f"x,url\n# see, {A}\ny,{A}\n"):
        assert read(content) == [BadLine(2, Fault.COMMENTED_OUT), Entry(3, A)]


def test_a_column_of_actions_gives_each_row_its_side():
    sides = [entry.side for entry in read("site,action\na.test,Block\nb.test,allow\nc.test,later\n")]
    assert sides == [Side.BLOCK, Side.EXCEPTION, Side.UNCLEAR]
    sides = [entry.side for entry in read("site,action\na.test,sperren\nb.test,allow\nc.test,sperren\n")]
    assert sides == [Side.UNCLEAR, Side.EXCEPTION, Side.UNCLEAR]
    assert read('{"domain": "a.test", "do": "allow"}') == [Entry(1, "a.test", Side.EXCEPTION)]
