"""Resolve a page's references, and decide which links a crawler may follow."""

import re

from webencodings import UTF8, Encoding

from store.names.urls import BadUrl, Url, parse_url
from worker.discovery.charsets import escape_query

MAX_REFERENCES = 10_000  # resolved per page; each costs time in proportion to the base URL's length

_UNFILLED_TEMPLATE = re.compile(r"\{\{|\$\{|<%|\{width\}")
_SESSION_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid|sessionid|sid)=[^/;]*+|/\((?:[a-z]\(\w++\))+\)(?=/)", re.I
)
_SESSION_PARAMETER = re.compile(
    r"(?:phpsessid|jsessionid|aspsessionid\w*+|session_?id|sess_?id|cfid|cftoken|oscsid|zenid"
    r"|utm_\w++|fbclid|gclid|msclkid|replytocom)=.*"
    r"|(?:sid|s|sess|session)=(?=[a-z-]*+\d)[\w-]{16,}",  # short values are searches and story numbers
    re.I,
)
_NOT_A_PAGE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|csv|txt|epub|ics|vcf|zip|rar|7z|gz|tgz|bz2|xz|tar|exe|msi|dmg|pkg"
    r"|apk|deb|rpm|iso|bin|jar|torrent|mp[34g]|mpeg|m4[av]|m3u8?|wav|flac|og[gv]|webm|avi|mov|mkv|wmv|flv|swf"
    r"|css|js|json|xml|rss|atom|svg|ico|woff2?|ttf|otf|eot|psd|eps)\Z",
    re.I,
)
_VERBS = (
    r"(?:log|sign)[-_]?(?:out|off)|add[-_]?to[-_]?(?:cart|basket|bag|wishlist|compare)"
    r"|delete|remove|destroy|unsubscribe|opt[-_]?out|checkout|(?:up|down)?vote"
)
_OBJECTS = r"(?:[-_]?(?:item|post|comment|account|user|photo|image|file|from[-_]cart))?"
# Whole segments only: /blog/how-to-delete-a-file is a page.
_ACTION_IN_PATH = re.compile(
    rf"/(?:(?:{_VERBS}){_OBJECTS}|(?:cart|basket|wishlist)/(?:add|change|clear))(?:\.\w++)?(?![^/;])", re.I
)
_ACTION_PARAMETER = re.compile(
    rf"(?:{_VERBS}){_OBJECTS}(?:=.*)?|(?:_wpnonce|sesskey|csrf\w*+)=.*"
    rf"|(?:action|act|do|op|cmd|mode|task|a)=(?:(?:{_VERBS})[\w.-]*+|add|edit|buy_now|trash)",
    re.I,
)
_ACTION_LABEL = re.compile(
    r"(?:log|sign) ?(?:out|off)|add to (?:cart|basket|bag)|delete|remove|unsubscribe", re.I
)


class Resolver:
    """References of one page, against its base URL."""

    def __init__(self, base: str, encoding: Encoding = UTF8) -> None:
        self._base = base
        self._encoding = encoding
        self._seen: dict[str, Url | None] = {}

    def rebase(self, reference: str) -> None:
        if base := self.resolve(reference):
            self._base = base.href
            self._seen.clear()

    def resolve(self, reference: str) -> Url | None:
        reference = escape_query(reference.strip(), self._encoding)
        if not reference or reference[0] == "#":
            return None
        if reference not in self._seen and len(self._seen) < MAX_REFERENCES:
            try:
                url = None if _UNFILLED_TEMPLATE.search(reference) else parse_url(reference, self._base)
            except BadUrl:
                url = None
            self._seen[reference] = url
            return url
        return self._seen.get(reference)


def page_link(url: Url) -> str | None:
    """The href without session and tracking ids; None if it is no page, or fetching it would do something."""
    path, _, query = url.path.partition("?")
    path = _SESSION_IN_PATH.sub("", path)
    parameters = [part for part in query.split("&") if part and not _SESSION_PARAMETER.fullmatch(part)]
    if _NOT_A_PAGE.search(path) or _ACTION_IN_PATH.search(path):
        return None
    if any(map(_ACTION_PARAMETER.fullmatch, parameters)):
        return None
    cleaned = f"{path}?{'&'.join(parameters)}" if parameters else path
    return url.href if cleaned == url.path else parse_url(url.origin + cleaned).href


def is_action_label(text: str) -> bool:
    return _ACTION_LABEL.fullmatch(text.strip()) is not None
