"""A URL for each list format, for filters to poll."""

from collections.abc import Iterator
from itertools import islice
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from fastapi.security import APIKeyQuery

from pixsieve.api.context import Server, Text, needs
from pixsieve.api.scopes import Scope
from reports.blocklist.list_formats import ListFormat
from store.errors import NotFound

CHUNKS_AT_ONCE = 50

_IN_URL = APIKeyQuery(
    name="token", auto_error=False, scheme_name="feed_token", description="Feed scope only."
)

router = APIRouter(tags=["feeds"], dependencies=[needs(Scope.FEED), Depends(_IN_URL)])


@router.head("/{format}", include_in_schema=False)
@router.get("/{format}", response_class=PlainTextResponse, responses={304: {"description": "Unchanged."}})
async def get_feed(
    format: ListFormat,
    server: Server,
    request: Request,
    part: Annotated[Text | None, Query(description="For a format of several files, such as `allow`.")] = None,
    approved_only: Annotated[bool, Query(description="Only what a person has blocked.")] = False,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The same text as `pixsieve export`, after the same brake."""
    found = await server.feeds.text(format, approved_only=approved_only)
    if part is not None and part not in found.names:
        raise NotFound(f"The format {format} has these parts: {', '.join(found.names)}.")
    etag = f'"{found.digest}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
    if {etag, "*"} & {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}:
        return Response(status_code=304, headers=headers)
    chunks = found.chunks(part or found.names[0])
    if found.has_plain:
        body = () if request.method == "HEAD" else _gathered(chunks)
        return StreamingResponse(body, media_type="text/plain", headers=headers)
    return PlainTextResponse("".join(chunks), headers=headers)


def _gathered(chunks: Iterator[str]) -> Iterator[str]:
    """Each piece of a streamed reply costs a turn in a thread."""
    while piece := "".join(islice(chunks, CHUNKS_AT_ONCE)):
        yield piece
