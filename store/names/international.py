"""International names, which are stored and listed in their ASCII form."""

import re

import ada_url

ASCII_PREFIX = "xn--"
_HOST = re.compile(r"(?:https?://)?[^/]*")
_LABEL = re.compile(rf"(?<![^./]){ASCII_PREFIX}[a-z0-9-]+")


def readable(name: str) -> str:
    """A host or a URL, with the host as its owner writes it."""
    return _HOST.sub(lambda host: _LABEL.sub(_decoded, host[0]), name, count=1)


def _decoded(label: re.Match[str]) -> str:
    return str(ada_url.idna_to_unicode(label[0]))
