import gzip
import io
import itertools
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.inputs.lists import BadLine, Entry, ListError, read_list

A, B = "http://a.test/1.jpg", "https://b.test/w_1,h_2/2.png"
SQUID = "1798908013.983      2 192.0.2.7 TCP_MISS/200 252 {} alice HIER_DIRECT/192.0.2.9 text/html\n"


class Pipe(io.RawIOBase):
    """Not seekable, and gives what it has in pieces."""

    def __init__(self, pieces):
        self.pieces = iter(pieces)

    def read(self, size=-1):
        piece = next(self.pieces, b"")
        assert len(piece) <= size
        return piece


def read(content, name="list", column=None):
    return list(
        read_list(io.BytesIO(content.encode() if isinstance(content, str) else content), name, column)
    )


def texts(content, name="list", column=None):
    """Entries as their text, bad lines as their number."""
    return [item.text if isinstance(item, Entry) else item.line for item in read(content, name, column)]


def test_entries_of_every_kind_are_kept_as_written_with_their_line_numbers():
    entries = [A, B, "A.test", "bücher.example/x", "s3://b/my key", "./up loads", "my photo.jpg", "C:\\a\\b"]
    entries += [
        "192.0.2.1:81/a",
        "localhost:81",
        "2001:db8::1",
        "bob:pw@a.test/x",
        "http://a.test/my photo.jpg",
    ]
    assert read("\n".join(entries)) == [Entry(number, text) for number, text in enumerate(entries, 1)]


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"  {A}\t",
            f'"{A}"',
            f"'{A}',",
            f"<{A}>",
            f"\u201c{A}\u201d",
            f"{A};",
            f"\xa0{A}\u200b",
            f"\ufeff{A}",
        ),
        *(f"- {A}", f"12. {A}", f"{A} # seen today", f"{A} reported twice", f'=HYPERLINK("{A}")'),
    ],
)
def test_what_typing_adds_is_removed(line):
    assert texts(f"# my list\n\nURL\n{B}\n{line}\n// end\n{B}") == [B, A, B]


def test_a_bad_line_is_reported_without_its_text_and_the_rest_is_read():
    items = read(f"{A}\nbob secret\n{'x' * 3_000_000}\n".encode() + b"http://a.test/\xe9\n" + B.encode())
    assert [type(item) for item in items] == [Entry, BadLine, BadLine, BadLine, Entry]
    assert [item.line for item in items] == [1, 2, 3, 4, 5]
    assert "secret" not in items[1].problem
    assert "limit" in items[2].problem
    assert "UTF-8" in items[3].problem


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_line_endings_and_gzip_work_from_a_pipe(encoding, ending, pack):
    content = pack(f"n,url{ending}é,{A}{ending}".encode(encoding))
    pipe = Pipe(bytes([byte]) for byte in content)
    assert list(read_list(pipe, "-")) == [Entry(2, A)]
    assert not pipe.closed


@pytest.mark.parametrize("name", ["-", "list.csv"])
@pytest.mark.parametrize(
    "content",
    [
        f'id,url\n1,{A}\n2,"{B}"\n',
        f"sep=;\nNr;Adresse\n1;{A}\n;\n2;{B}\n",
        f"Export of May;;\n;;\n#; Image URL ;note\n1; {A} ;x\n#; Image URL ;note\n2;{B};a,b,c\n",
        f"a dog, running\t{A}\na cat\t{B}\n",
        f'"a dog\t{A}\na cat"\t{B}\n',
        f'{A},dog\n"{B}",cat\n',
        f"url\n{A}\n{B}\n",
        f"{A}\n{B}\n",
        f'note,link\n"two\nlines, see {A}",{A}\n# skip\n"""x""","{B}"\n',
        f'url;note\n{A};"unclosed\n{B};x\n',
        f"url|thumbnail|domain\n{A}|http://c.test/t.jpg|a.test\n{B}|http://c.test/u.jpg|b.test\n",
        f'{{"id": 1, "image": {{"url": "{A}"}}}}\n\n{{"image": {{"url": "{B}"}}}}\n',
        f'```json\n{{"url": "{A}"}}\n{{"URL": "{B}"}}\n```\n',
        f'{{"images": ["{A}", "{B}"], "user": "ann.lee"}}\n',
    ],
)
def test_the_url_column_is_found(content, name):
    assert texts(content, name) == [A, B]


@pytest.mark.parametrize("name", ["-", "list.csv"])
def test_commas_inside_urls_do_not_make_a_table(name):
    assert texts(f"{B}\n{B}\n", name) == [B, B]


def test_a_ranking_without_a_header_gives_its_domains():
    assert texts("1,a.test\n2,b.test\n") == ["a.test", "b.test"]


def test_clients_and_users_are_never_taken_for_the_column():
    assert texts("time,ip,user,query\n1,192.0.2.7,ann.lee,a.test\n") == ["a.test"]


@pytest.mark.parametrize("column", ["image_url", "Image URL", "2"])
def test_two_likely_columns_need_a_choice(column):
    content = f"page_url,image_url\nhttp://a.test/,{A}\n"
    with pytest.raises(ListError, match=r"two\.csv: several columns .*'page_url', 'image_url'.*--column"):
        read(content, "two.csv")
    assert texts(content, column=column) == [A]


def test_a_usual_name_does_not_silently_win_over_a_column_of_urls():
    with pytest.raises(ListError, match="'file_name', 'original'"):
        read(f"file_name,original\n1.jpg,{A}\n")
    assert texts(f"domain,referrer\nb.test,{A}\n") == ["b.test"]


def test_half_a_character_in_json_is_a_bad_line():
    assert texts('{"url": "http://a.test/\\ud800"}') == [1]


def test_an_unknown_column_is_answered_with_the_known_ones():
    with pytest.raises(ListError, match="no column 'src2'; there are: 'id', 'url'"):
        read(f"id,url\n1,{A}\n", column="src2")


def test_bad_rows_are_reported_and_a_url_is_never_cut_at_an_unquoted_comma():
    assert texts(f"id,url\n1,n/a\n2,\n3,{B}\n4\n5,{A}\n") == [2, 3, 4, 5, A]
    assert texts(f'{{"url": "{A}"}}\n{{"url": null}}\n{{"url\n{"[" * 100_000}\n') == [A, 2, 3, 4]


def test_a_hosts_file_gives_its_names_without_the_boilerplate():
    content = "127.0.0.1\tlocalhost\n::1 ip6-localhost\nfe80::1%lo0 localhost\n0.0.0.0 0.0.0.0\n"
    assert texts(content + "0.0.0.0\ta.test www.a.test # ads\n:: b.test\n") == [
        "a.test",
        "www.a.test",
        "b.test",
    ]


def test_a_squid_log_gives_a_host_for_each_request():
    requests = ["GET http://bob:pw@www.shop.example:81/once?t=1", *["CONNECT news.example:443"] * 2]
    requests += ["NONE error:invalid-request", "GET http://192.0.2.7/", "CONNECT [2001:db8::1]:443"]
    common = (
        '192.0.2.7 - alice [02/Jan/2027:16:39:17 +0000] "GET http://c.example/x HTTP/1.1" 200 1 TCP_MISS\n'
    )
    content = "192.0.2.7\n" + "".join(map(SQUID.format, requests)) + common
    assert texts(content) == [1, "www.shop.example", *["news.example"] * 2, "[2001:db8::1]", "c.example"]


def test_a_dnsmasq_log_gives_a_host_for_each_web_query():
    messages = [
        "started, version 2.90",
        "query[A] News.example from 192.0.2.7",
        "forwarded news.example to 192.0.2.53",
        "3 192.0.2.7/46326 query[AAAA] news.example from 192.0.2.7",
        "query[PTR] 7.2.0.192.in-addr.arpa from 192.0.2.7",
        "query[A] alices-laptop.lan from 192.0.2.7",
    ]
    assert (
        texts("".join(f"Jan  2 16:39:17 dnsmasq[1]: {text}\n" for text in messages)) == ["news.example"] * 2
    )


@pytest.mark.parametrize(
    "line",
    [
        "2027/01/02 192.0.2.7 alice GET http://a.test/1.jpg",
        "192.0.2.7 alice http://a.test/1.jpg 200",
        '192.0.2.7 - alice [02/Jan/2027:16:39:17 +0000] "GET /1.jpg HTTP/1.1" 200 1',
    ],
)
def test_an_unknown_log_gives_nothing_away(line):
    assert texts(line) == [1]


@given(st.integers(0, 120), st.integers(0, 120), st.booleans())
def test_no_cut_of_a_log_line_reveals_the_client(start, end, first):
    whole = SQUID.format("GET http://a.test/x")
    cut = whole[start:end].rstrip("\n") + "\n"
    shown = repr(read(cut + whole if first else whole + cut))
    assert "a.test" in shown
    assert "192.0.2.7" not in shown
    assert "alice" not in shown


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"PK\x03\x04....", "workbook"),
        (f"{A}\n".encode("utf-16-le"), "byte-order mark"),
        (gzip.compress(f"{A}\n".encode() * 999)[:-9], "cut short"),
        (f'["{A}"]', "one JSON document"),
        ("<?xml version='1.0'?><urlset/>", "by its URL"),
        (b"x" * 2_000_000, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(ListError, match=f"^list: .*{cause}"):
        read(content)


def test_an_empty_file_has_no_entries():
    assert read("") == read("# nothing\n\n") == read("url\n") == read("id,url\n") == []


def test_memory_stays_flat_on_an_endless_stream():
    items = read_list(Pipe(itertools.chain([b"#"] * 8, itertools.repeat(f"\n{A}".encode() * 100))), "-")
    tracemalloc.start()
    count = sum(1 for _ in itertools.islice(items, 100_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 100_000
    assert peak < 500_000


PIECES = [
    A,
    B,
    "a.test",
    "url",
    "sep=",
    "0.0.0.0",
    '{"url":',
    "}",
    *",;\t\n\n\"' #\0é/",
    SQUID.format("GET x"),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from([None, "url", "2"]))
def test_any_text_gives_items_in_line_order_or_a_list_error(pieces, column):
    try:
        numbers = [item.line for item in read("".join(pieces), "a.csv", column)]
    except ListError:
        return
    assert numbers == sorted(numbers)
