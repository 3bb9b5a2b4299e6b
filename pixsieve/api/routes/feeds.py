"""A URL for each list format, for filters to poll."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import PlainTextResponse
from fastapi.security import APIKeyQuery

from pixsieve.api.context import Server, Text, needs
from pixsieve.api.scopes import Scope
from reports.blocklist.list_formats import ListFormat
from store.errors import NotFound

_IN_URL = APIKeyQuery(
    name="token", auto_error=False, scheme_name="feed_token", description="Feed scope only."
)

router = APIRouter(tags=["feeds"], dependencies=[needs(Scope.FEED), Depends(_IN_URL)])


@router.head("/{format}", include_in_schema=False)
@router.get("/{format}", response_class=PlainTextResponse, responses={304: {"description": "Unchanged."}})
async def get_feed(
    format: ListFormat,
    server: Server,
    part: Annotated[Text | None, Query(description="For a format of several files, such as `allow`.")] = None,
    approved_only: Annotated[bool, Query(description="Only what a person has blocked.")] = False,
    if_none_match: Annotated[str, Header()] = "",
) -> Response:
    """The same text as `pixsieve export`, after the same brake."""
    found = await server.feeds.text(format, approved_only=approved_only)
    if part is not None and part not in found.parts:
        raise NotFound(f"The format {format} has these parts: {', '.join(found.parts)}.")
    etag = f'"{found.digest}"'
    headers = {"ETag": etag, "Cache-Control": "private, no-cache"}
    if {etag, "*"} & {tag.strip().removeprefix("W/") for tag in if_none_match.split(",")}:
        return Response(status_code=304, headers=headers)
    return PlainTextResponse(found.text if part is None else found.parts[part], headers=headers)
