"""What becomes of each request that a page makes, and of its reply. Pure decisions."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from store.names.urls import Url
from worker.discovery.links import page_link
from worker.fetch.web.client import Request

_METHODS = ("GET", "HEAD", "OPTIONS", "POST")  # many an API is read by POST
_NEEDED = frozenset({"Document", "Script", "Stylesheet", "XHR", "Fetch", "Preflight", "Other"})
"""Of the DevTools resource types. Fonts, media, beacons and prefetches show no picture."""
_CAPTCHA = re.compile(
    r"//(?:[^/]*\.)?(?:challenges\.cloudflare\.com|hcaptcha\.com|recaptcha\.net|captcha-delivery\.com)[/:]"
    r"|/recaptcha/|/cdn-cgi/challenge-platform/|/\.within\.website/"
)
# On so many pages that a cluster would queue for them, and never the source of a site's own pictures.
_COUNTERS = re.compile(
    r"(?:.*\.)?(?:(?:google-analytics|googletagmanager|googlesyndication|cloudflareinsights|hotjar)\.com"
    r"|doubleclick\.net|connect\.facebook\.net|fonts\.googleapis\.com|mc\.yandex\.ru"
    r"|clarity\.ms|ingest\.sentry\.io)"
)
_STREAM = re.compile(
    r"[^?]*(?:(?:\.(?:mpd|m4s|mp[34]|webm)|/favicon\.ico)(?:\?|\Z)|/(?:socket\.io|sockjs|signalr|cometd)\b)",
    re.I,
)
_STATIC = re.compile(r"\A[^?]*\.(?:m?js|css|wasm)(?:\?|\Z)", re.I)
_OUR_HEADERS = re.compile(
    r"host|user-agent|accept-encoding|connection|content-length|transfer-encoding|if-.*|sec-ch-.*|proxy-.*",
    re.I,
)
# About the transfer, which is over, or about a network and processes that the browser does not have.
_SPENT_HEADERS = re.compile(
    r"content-(?:encoding|length|security-policy.*)|transfer-encoding|connection|keep-alive|cache-control|pragma"
    r"|expires|vary|strict-transport-security|alt-svc|nel|report.*|cross-origin-(?:opener|embedder)-policy"
    r"|origin-agent-cluster|document-isolation-policy",
    re.I,
)
_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.A)


class Handling(Enum):
    FETCH = auto()
    NOTE = auto()
    """Note the address and answer with a blank: the picture is fetched once, by whoever classifies it."""
    STAY = auto()
    """Answer a navigation so that the page stays where it is."""
    DROP = auto()


def handling(kind: str, request: Request, *, top: bool, on_site: bool, pressed: bool) -> Handling:
    """`top`: it would replace the page. `pressed`: we have pressed a button, which may send its form."""
    url, method = request.url, request.method
    if kind == "Image" or is_playlist(url):
        return Handling.NOTE
    if _CAPTCHA.search(url.href) or (_COUNTERS.fullmatch(url.host) and not on_site):
        return Handling.DROP
    if kind == "Document":
        only_reads = method == "GET" and page_link(url) and (on_site or not top)
        return Handling.FETCH if only_reads or (pressed and on_site) else Handling.STAY
    endless = _STREAM.match(url.path) or request.headers.get("Accept") == "text/event-stream"
    return Handling.FETCH if kind in _NEEDED and method in _METHODS and not endless else Handling.DROP


def is_playlist(url: Url) -> bool:
    return url.path.partition("?")[0].lower().endswith(".m3u8")


def is_static(method: str, url: Url) -> bool:
    """Whether the reply may serve the site's other pages too."""
    return method == "GET" and _STATIC.match(url.path) is not None


def headers_to_send(headers: Mapping[str, str]) -> dict[str, str]:
    return {
        name.title(): value
        for name, value in headers.items()
        if not _OUR_HEADERS.fullmatch(name) and value.isascii()
    }


def headers_to_show(headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [
        (name, value)
        for name, value in headers
        if _TOKEN.fullmatch(name) and not _SPENT_HEADERS.fullmatch(name) and value.isprintable()
    ]
