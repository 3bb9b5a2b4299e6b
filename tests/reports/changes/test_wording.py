import re

from hypothesis import given
from hypothesis import strategies as st

from reports.changes.wording import defanged, message_for

PIECES = [
    "cards",
    "test",
    "192",
    "7",
    ".",
    "\u3002",
    "://",
    "http",
    "<",
    ">",
    "@",
    "[",
    "]",
    "(",
    ")",
    " ",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_nothing_is_left_that_mail_or_chat_would_make_a_link_or_a_mention(text):
    assert not re.search(r"[a-z0-9][.\u3002][a-z]|\d\.\d+\.\d|://|[<@\n]|\]\(", defanged(text))


def test_numbers_and_sentences_stay_readable():
    text = "12 of 36 (33.3%) are flagged. See https://www.cards.test/a.jpg on 192.0.2.7."
    assert (
        defanged(text)
        == "12 of 36 (33.3%) are flagged. See https[:]//www[.]cards[.]test/a[.]jpg on 192[.]0[.]2[.]7."
    )


def test_a_flood_of_one_kind_hides_no_other():
    flood = [{"id": id, "kind": "listed", "name": f"{id}.test", "reason": "why"} for id in range(5, 505)]
    title, body = message_for([*flood, {"id": 505, "kind": "brake", "name": "list", "reason": "it holds 9"}])
    assert title == "pixsieve (blocked: 500, the brake: 1)"
    assert body.splitlines()[-2:] == [
        "The brake: list: it holds 9",
        "And 480 more. To see all: pixsieve report changes --after 4",
    ]
