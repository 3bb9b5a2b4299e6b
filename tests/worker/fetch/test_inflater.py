import gzip
import random
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worker.fetch.inflater import MAX_LAYERS, STEP_BYTES, Inflater, zstd
from worker.outcomes import Failure

PACKERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
]


def pieces(label, body, step=16384):
    inflater = Inflater(label)
    for start in range(0, len(body), step):
        yield from inflater.feed(body[start : start + step])
    yield from inflater.feed(b"")


@given(
    st.lists(st.sampled_from(PACKERS), max_size=3),
    st.integers(0, 9000),
    st.sampled_from([1, 3, 200]),
    st.sampled_from([7, 4095, 4096, 100_000]),
)
def test_any_stack_of_encodings_is_undone_however_it_arrives(stack, size, repeats, step):
    body = data = random.Random(size).randbytes(size) * repeats
    for _, pack in stack:
        body = pack(body)
    step = max(step, len(body) // 2000)
    assert b"".join(pieces(", ".join(label for label, _ in stack), body, step)) == data


@pytest.mark.parametrize(("label", "pack"), PACKERS)
def test_a_bomb_comes_out_in_small_pieces(label, pack):
    sizes = [len(piece) for piece in pieces(f"{label}, gzip", gzip.compress(pack(bytes(2**25))))]
    assert sum(sizes) == 2**25
    assert max(sizes) <= 2 * STEP_BYTES


@pytest.mark.parametrize("label", ["gzip", "deflate", "br", "zstd", "utf-8"])
@pytest.mark.parametrize("data", [b"User-agent: *\nDisallow: /\n", b"<!doctype html><p>Hello" * 500])
def test_a_plain_body_under_any_label_is_left_as_it_is(label, data):
    assert b"".join(pieces(label, data)) == data


@pytest.mark.parametrize(
    ("label", "padding"),
    [("deflate", b"\0\0\0\xff\xff" * 10**6), ("zstd", b"\x50\x2a\x4d\x18\0\0\0\0" * 10**6)],
    ids=["empty blocks", "empty frames"],
)
def test_padding_that_inflates_to_nothing_is_refused(label, padding):
    with pytest.raises(Failure, match="compressed body"):
        list(pieces(f"{label}, gzip", gzip.compress(padding)))


def test_too_many_layers_are_refused():
    with pytest.raises(Failure, match="times over"):
        Inflater("gzip," * (MAX_LAYERS + 1))


@given(st.sampled_from(PACKERS), st.integers(0, 10**6))
def test_damage_gives_bytes_or_a_reason(packer, seed):
    chance, (label, pack) = random.Random(seed), packer
    body = bytearray(pack(chance.randbytes(300) * 9))
    body[chance.randrange(min(len(body), chance.choice([12, 999])))] = chance.randrange(256)
    try:
        assert all(pieces(label, bytes(body[: chance.choice([1, 3, 11, 999])])))
    except Failure as failure:
        assert failure.reason == "bad_reply"
