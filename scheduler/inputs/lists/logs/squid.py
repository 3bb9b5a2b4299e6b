"""Squid's access log, in its `squid`, `common` and `combined` formats."""

import re

from scheduler.inputs.lists.logs.requests import Program, Request

# A URL counts only with a blank after it: cut short, it could name another host.
_NATIVE = re.compile(
    r"(?<!\S)\d{9,10}\.\d{3} ++-?\d++\s++(?P<client>\S++)\s++[A-Z_]++/\d{3}"
    r"\s++\d++\s++\S++\s++(?P<url>\S++)[ \t]"
)
_COMMON = re.compile(
    r'\s*+(?P<client>\S++) \S++ [^\[]{1,200}+\[\d\d/\w{3}/\d{4}:[^\]]{8,20}\] "\S++ (?P<url>[^\s"]++)[ "]'
)


def squid_request(text: str) -> Request | None:
    if "/" in text and (found := _NATIVE.search(text) or _COMMON.match(text)):
        # Squid's own notes, such as "error:invalid-request", stand in the URL's place.
        return Request(
            Program.SQUID, "" if found["url"].startswith("error:") else found["url"], found["client"]
        )
    return None
