"""Requests and responses, apart from any transport."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl

from benchmarks.sites.pictures import Picture

HTML, TEXT = "text/html; charset=utf-8", "text/plain; charset=utf-8"
JSON, XML, SCRIPT, CSS = "application/json", "application/xml", "text/javascript", "text/css"


class Request(NamedTuple):
    target: str
    """The path and the query."""
    method: str = "GET"
    cookies: str = ""
    body: str = ""
    referrer: str = ""

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2]))


@dataclass(frozen=True)
class Response:
    """A picture's response has no text: `Pool.file(response.picture)` is its body."""

    text: str = ""
    content_type: str = HTML
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    picture: Picture | None = None


Handler = Callable[[Request], Response]


def fixed(text: str, content_type: str = HTML) -> Handler:
    return lambda _: Response(text, content_type)


def redirect(location: str, status: int = 302, cookie: str = "") -> Response:
    cookies = {"Set-Cookie": f"{cookie}; Path=/; Max-Age=86400"} if cookie else {}
    return Response(status=status, headers={"Location": location, **cookies})


def document(title: str, body: str, head: str = "") -> str:
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title>{head}</head>\n<body>{body}</body></html>"
    )


NOT_FOUND = Response(document("404 Not Found", "<h1>Not Found</h1>"), status=404)
