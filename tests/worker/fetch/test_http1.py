import asyncio
import random

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.imperfect_replies import chunked, heads, message
from worker.fetch.web.http1 import read_content, read_head, request_head

BODY = random.Random(1).randbytes(3500)
REPLIES = [reply for reply in heads(BODY).values() if len(reply) < 10_000]


class Packets:
    def __init__(self, data, size):
        self.buffer, self._left = bytearray(), [data[at : at + size] for at in range(0, len(data), size)]

    async def more(self):
        if arrived := bool(self._left):
            self.buffer += self._left.pop(0)
        return arrived


def read(data, size=1500, may_be_bare=False):
    async def all_of_it():
        incoming = Packets(data, size)
        head = await read_head(incoming, "GET", may_be_bare=may_be_bare)
        return head.status, b"".join([piece async for piece in read_content(incoming, head)])

    return asyncio.run(all_of_it())


@given(st.sampled_from(REPLIES), st.integers(1, 60))
def test_a_reply_reads_the_same_however_it_is_split(reply, size):
    assert read(reply, size) == (200, BODY)


@given(st.sampled_from(REPLIES), st.integers(0, 90), st.integers(0, 9), st.binary(max_size=5))
def test_a_damaged_reply_is_read_or_refused_as_bad_http(reply, at, removed, put):
    try:
        assert len(read(reply[:at] + put + reply[at + removed :])[1]) < len(reply)
    except httpx.RemoteProtocolError as error:
        assert str(error)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (message(BODY, b"Content-Length: 5"), "several lengths"),
        (message(BODY)[:-1], "broke"),
        (chunked(BODY, last=b""), "broke"),
        (chunked(BODY, size=b"0x%x"), "no size"),
        (chunked(BODY, size=b"%x;" + b"a" * 20_000), "too long"),
        (b"HTTP/1.1 200 OK" + b"\r" * 300_000, "longer than"),
        (b"HTTP/1.1 200 OK\r\nA: b\r\n", "broke"),
        (b"<html>No head.", "begins with"),
        (b"HTTP/1.1 100\n\n" * 1000 + message(BODY), "interim replies"),
        (chunked(BODY, last=b"0\r\n" + b"a: b\r\n" * 5000 + b"\r\n"), "trailers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_reply_whose_body_is_in_doubt_is_refused(reply, cause):
    with pytest.raises(httpx.RemoteProtocolError, match=cause):
        read(reply)


def test_a_reply_with_no_head_is_a_body_where_that_is_allowed():
    assert read(BODY, may_be_bare=True) == (200, BODY)


@pytest.mark.parametrize(
    ("method", "target", "headers"),
    [
        ("GET", b"/", {"A": "b\r\nC: d"}),
        ("GET", b"/", {"A: b\nC": "d"}),
        ("GET", b"/a b", {}),
        ("GET / HTTP/1.1\r\nA:", b"/", {}),
    ],
)
def test_no_text_can_add_a_line_to_a_request(method, target, headers):
    with pytest.raises(httpx.LocalProtocolError):
        request_head(httpx.Request(method, "http://a.test/", headers=headers), target)


@pytest.mark.parametrize("size", [1, 1500])
@pytest.mark.parametrize("before", [b"\r\n\r\n", b"\n\n", b"HTTP/1.1 100 Continue\r\n\r\n\r\n\r\n"])
def test_empty_lines_before_the_status_end_no_head(before, size):
    assert read(before + message(BODY), size) == (200, BODY)
