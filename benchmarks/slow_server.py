"""A web of any number of hosts whose replies come late, and some never: FOLDER PORT DELAY ONE_IN_N_HANGS."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path

import uvloop

NOT_FOUND = b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"


async def serve(folder: Path, port: int, delay: float, one_in: int) -> None:
    photos = [path.read_bytes() for path in sorted(folder.iterdir())]

    async def talk(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                name = (await reader.readuntil(b"\r\n\r\n")).split()[1].strip(b"/").removesuffix(b".jpg")
                await asyncio.sleep(delay)
                if not name.isdigit():
                    writer.write(NOT_FOUND)
                elif one_in and hash(name) % one_in == 0:
                    await reader.read()
                    break
                else:
                    # Bytes after a picture's end change its hash and not its pixels.
                    body = photos[int(name) % len(photos)] + name
                    writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        writer.close()

    server = await asyncio.start_server(talk, "127.0.0.1", port, backlog=4096)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(Path(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]), int(sys.argv[4])))
