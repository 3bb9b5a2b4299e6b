"""A web of any number of hosts for the benchmarks of `--watch`: PORT DELAY.

`cards-N.test` shows test cards and photos by turns, and `photos-N.test` only photos. Each picture's bytes are
its own, so all are classified. A host named `bulk-N.test` has a picture at any path, and all others nothing.
"""

import asyncio
import re
import sys
from contextlib import suppress
from functools import cache

import uvloop

from pixsieve.demo.pictures import card, sample_photos

ALBUMS, PER_ALBUM = 20, 4
_HOST = re.compile(rb"\r\nhost: (?:www\.)?([^\r:]+)", re.I)


@cache
def _drawn() -> tuple[list[bytes], list[bytes]]:
    return [card(number) for number in range(ALBUMS * PER_ALBUM // 2)], list(sample_photos())


def picture(host: str, number: int) -> bytes:
    cards, photos = _drawn()
    is_card = host.startswith("cards-") and number % 2 == 0
    # Bytes after a picture's end change its hash and not its pixels.
    return (cards[number // 2] if is_card else photos[number % len(photos)]) + f"{host} {number}".encode()


def cards_of(host: str) -> list[bytes]:
    return [picture(host, number) for number in range(0, ALBUMS * PER_ALBUM, 2)]


def _body(host: str, path: str) -> bytes:
    is_site = host.startswith(("cards-", "photos-")) and host.count(".") == 1
    if (found := re.fullmatch(r"/(\d+)\.jpg", path)) and (is_site or host.startswith("bulk-")):
        return picture(host, int(found[1]))
    if is_site and path == "/":
        tags = [f'<a href="/album-{album}.html">Album</a>' for album in range(ALBUMS)]
    elif is_site and (found := re.fullmatch(r"/album-(\d+)\.html", path)):
        tags = [f'<img src="/{int(found[1]) * PER_ALBUM + place}.jpg">' for place in range(PER_ALBUM)]
    else:
        return b""
    return f"<!doctype html><title>{host}</title>{''.join(tags)}".encode()


async def serve(port: int, delay: float) -> None:
    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readexactly(1) == b"G":  # and not the greeting of TLS
                request = await reader.readuntil(b"\r\n\r\n")
                body = _body(_HOST.findall(request)[0].decode(), request.split()[1].decode())
                await asyncio.sleep(delay)
                status = b"200 OK" if body else b"404 Not Found"
                writer.write(b"HTTP/1.1 %b\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body))
            await asyncio.sleep(delay)
            writer.write(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")
        writer.close()

    _drawn()
    server = await asyncio.start_server(talk, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), float(sys.argv[2])))
