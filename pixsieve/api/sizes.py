"""Limits on the size of a request's body. A refusal names its limit."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import NamedTuple

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from store.queue.job_options import KIB, MIB

FORM_BYTES = 64 * KIB
"""Room for what surrounds a file in a form."""


class SizeLimit(NamedTuple):
    size: int
    refusal: str


USUAL_LIMIT = SizeLimit(MIB, "This request can hold 1 MiB at most.")


def file_limit(size: int, setting: str) -> SizeLimit:
    return SizeLimit(size + FORM_BYTES, f"The file is larger than {size:d} bytes ({setting}).")


class SizeLimits:
    def __init__(self, app: ASGIApp, by_path: Mapping[str, SizeLimit]) -> None:
        self._app = app
        self._by_path = by_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        limit = self._by_path.get(scope["path"], USUAL_LIMIT)
        announced, received = int(Headers(scope=scope).get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if announced <= limit.size:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit.size:
                    return message
            # FastAPI would turn any other error in reading a body into a 400.
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit.refusal)

        await self._app(scope, receive_within_limit, send)
