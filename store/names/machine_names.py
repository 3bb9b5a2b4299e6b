"""Names that programs ask for and people do not: APIs, CDNs, trackers and generated subdomains."""

import re
from functools import lru_cache

from store.names.source_names import registrable_domain

_SERVICE = re.compile(
    r"(?:^|[.-])(?:ads?|adservice|analytics|apis?|assets|auth|autodiscover|beacons?|cache|cdn|clients|collector"
    r"|config|crl|edge|events|fonts|gateway|gw|imap|images?|img|ingest|lb|logs?|metrics|mqtt|mx|ns|ntp|ocsp"
    r"|pixel|push|rum|sdk|smtp|static|stats|stun|sync|telemetry|thumbs?|track(?:er|ing)?|updates?|ws)"
    r"\d*(?=[.-]|\Z)"
)
# Digits and letters by turns, a long number, an address, or more consonants in a row than words have.
_GENERATED = re.compile(r"\d[a-z]+\d+[a-z]|[a-z]\d+[a-z]+\d|\d{5}|\d+[.-]\d+[.-]\d|[b-df-hj-np-tv-xz]{7}")
_MOST_LABELS = 2
_CACHED_HOSTS = 32768


@lru_cache(maxsize=_CACHED_HOSTS)
def is_machine_name(host: str) -> bool:
    """A guess from the labels below the registrable domain. Such a name may still be a site."""
    below = host.removesuffix(registrable_domain(host)).removeprefix("www.").removesuffix(".")
    worded = ".".join(label for label in below.split(".") if not label.startswith("xn--"))
    return below.count(".") >= _MOST_LABELS or bool(_SERVICE.search(worded) or _GENERATED.search(worded))
