"""Replies that break the rules of HTTP and that Chromium shows all the same."""

import gzip
import io
import zlib

import brotli

from worker.fetch.inflater import zstd

OK = b"HTTP/1.1 200 OK"


def message(body, *lines, status=OK, length=True, end=b"\r\n"):
    stated = [b"Content-Length: %d" % len(body)] if length else []
    return end.join([status, *lines, *stated, b"", body])


def chunks(body, size=b"%x", end=b"\r\n", last=b"0\r\n\r\n"):
    parts = [body[start : start + 3000] for start in range(0, len(body), 3000)]
    return b"".join(size % len(part) + end + part + end for part in parts) + last


def chunked(body, *lines, label=b"chunked", **style):
    return message(chunks(body, **style), *lines, b"Transfer-Encoding: " + label, length=False)


def heads(body):
    size = b"Content-Length: %d" % len(body)
    return {
        "plain": message(body),
        "bare-line-feeds": message(body, b"A: b", end=b"\n"),
        "bare-return": message(body, b"A: b\rC: d"),
        "no-reason": message(body, status=b"HTTP/1.1 200"),
        "no-status": message(body, status=b"HTTP/1.1"),
        "word-for-status": message(body, status=b"HTTP/1.1 OK"),
        "glued-reason": message(body, status=b"HTTP/1.1   200OK"),
        "lower-case-protocol": message(body, status=b"http/1.1 200 ok"),
        "no-version": message(body, status=b"HTTP 200 OK"),
        "version-two": message(body, status=b"HTTP/2 200"),
        "version-unknown": message(body, status=b"HTTP/1.7 200 OK"),
        "bytes-before-status": b"\r\n" + message(body),
        "mark-before-status": b"\xef\xbb\xbf" + message(body),
        "control-in-reason": message(body, status=b"HTTP/1.1 200 \x01\xff"),
        "interim-replies": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nA: b\r\n\r\n" + message(body),
        "space-in-name": message(body, b"X Powered By: tea"),
        "space-before-colon": message(body + b"more", size.replace(b":", b" :"), length=False),
        "no-colon": message(body, b"Warning, something is deprecated"),
        "no-name": message(body, b": value"),
        "odd-name": message(body, b"Gr\xf6\xdfe: 1", b"(a)[b]: 2"),
        "control-in-value": message(body, b"A: \x01\x1b\x7f\x0b\xff", b'ETag: "\x01\xe9"'),
        "folded": message(body, b"A: b", b"\tc", b" Content-Length: 1"),
        "indented-first": message(body, b" A: b"),
        "140-headers": message(body, *(b"X-%d: a" % number for number in range(140))),
        "5000-headers": message(body, *(b"X-%d: a" % number for number in range(5000))),
        "40-kb-header": message(body, b"A: " + b"a" * 40_000),
        "250-kb-header": message(body, b"A: " + b"a" * 250_000),
        "types-twice": message(body, b"Content-Type: a/b; charset=\xe9", b"Content-Type: image/jpeg"),
        "needless-upgrade": message(body, b"Upgrade: websocket", b"Connection: Upgrade"),
        "length-twice": message(body, size),
        "length-list": message(body, size + b", %d" % len(body), length=False),
        "length-negative": message(body, b"Content-Length: -1", length=False),
        "length-word": message(body, b"Content-Length: \xb2 bytes", length=False),
        "length-empty": message(body, b"Content-Length:", length=False),
        "length-absurd": message(body, b"Content-Length: " + b"9" * 5000, length=False),
        "length-absent": message(body, length=False),
        "bytes-after-body": message(body) + b"\n<!-- served in 3 ms -->",
        "length-beside-chunked": chunked(body, b"Content-Length: 5"),
        "huge-length-beside-chunked": chunked(body, b"Content-Length: 999999999999", size),
        "chunked-twice": chunked(body, b"Transfer-Encoding: chunked"),
        "chunked-not-last": chunked(body, label=b"Chunked, identity"),
        "chunk-line-feeds": chunked(body, end=b"\n", last=b"0\n\n"),
        "chunk-padding": chunked(body, size=b"%08X  "),
        "chunk-extensions": chunked(body, size=b'%x;a="\xe9'),
        "odd-trailers": chunked(body, last=b"0\r\nnot a field\r\nContent-Length: 1\r\n\r\nmore"),
        "unknown-transfer": message(body, b"Transfer-Encoding: binary"),
        "old-and-not-chunked": message(body, b"Transfer-Encoding: chunked", status=b"HTTP/1.0 200 OK"),
    }


def encodings(body):
    def coded(data, *labels):
        return message(data, *(b"Content-Encoding: " + label for label in labels))

    zipped, half, named = gzip.compress(body), len(body) // 2, io.BytesIO()
    with gzip.GzipFile("photo.jpg", "wb", fileobj=named) as file:
        file.write(body)
    unfinished = zlib.compressobj(wbits=31)
    return {
        "brotli": coded(brotli.compress(body), b"br"),
        "brotli-and-newline": coded(brotli.compress(body) + b"\r\n", b"br"),
        "zstd": coded(zstd.compress(body), b"zstd"),
        "zstd-frames": coded(zstd.compress(body[:half]) + zstd.compress(body[half:]), b"zstd"),
        "deflate": coded(zlib.compress(body), b"deflate"),
        "raw-deflate": coded(zlib.compress(body, wbits=-15), b"deflate"),
        "gzip-named": coded(named.getvalue(), b"X-GZIP"),
        "gzip-no-trailer": coded(zipped[:-8], b"gzip"),
        "gzip-wrong-checksum": coded(zipped[:-8] + bytes(8), b"gzip"),
        "gzip-and-text": coded(zipped + b"<!-- cached -->", b"gzip"),
        "gzip-unfinished": coded(unfinished.compress(body) + unfinished.flush(zlib.Z_SYNC_FLUSH), b"gzip"),
        "gzip-twice": coded(gzip.compress(zipped), b"gzip", b"gzip"),
        "stacked": coded(brotli.compress(zstd.compress(zipped)), b"gzip,zstd , br"),
        "charset-for-encoding": coded(body, b"UTF-8"),
        "gzip-with-plain-length": message(
            gzip.compress(body), b"Content-Encoding: gzip", b"Content-Length: %d" % len(body), length=False
        ),
    }
