import re

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from worker.discovery.markup import scan

PIECES = [
    "<img ",
    "<img src=",
    "<IMG/",
    "src",
    "alt",
    "<!--",
    "-->",
    "--!>",
    "<script>",
    "</script>",
    "<title>",
]
PIECES += ["</title ", "</p ", "<p ", "<?", "&amp;", "&amp", "&copy", "&#65", "&#x41;", *"<>>='\" /\n-x;"]


@settings(max_examples=1000)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_tags_and_attributes_are_those_that_a_full_html_parser_sees(text):
    assume(not re.search("<script>.*<!--.*<script>", text, re.S))  # the one known difference
    expected = [node.attributes.get("src") or "" for node in LexborHTMLParser(text).css("img")]
    assert [tag.attributes.get("src", "") for tag in scan(text) if tag.name == "img"] == expected
