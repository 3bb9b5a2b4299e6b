"""The parts of a URL that give access to a private object, which no list may hand out."""

import re
from urllib.parse import unquote

from store.names.suffixes import is_media_name
from store.names.urls import Url

_SIGNATURE = re.compile(r"signature|hmac|(?:^|[_-])sign?$")
_TOKEN = re.compile(
    r"token|secret|pass(?:w|$|code)|credential|jwt|auth(?!or(?!iz))|sess|ticket|nonce"
    r"|(?:api|access|rl)[_-]?key$|^(?:sid|pwd|otp|secure|verify|hdnts|hdnea)$"
)
_SECRET_OR_ID = re.compile(r"(?:.*[_-])?key|hash|md5|code")
# They come with a signature and change with it: when it ends, and who made it.
_SIGNING_DETAIL = re.compile(
    r"(?:x-(?:amz|goog|oss)-.*|response-.*|_nc_.*|.*access(?:key)?id|key-pair-id|keyname|policy"
    r"|expir.*|s[prv]|spr|sk(?:[estv]|[ot]id)|ttl|ip)=.*"
    r"|(?:exp?|e|is|oe|s[et]|ts?|time(?:stamp)?|valid.*)=(?:[12]\d{9}(?:\d{3})?|[67][0-9a-f]{7}|20\d\d-.*)"
)
_NAMES_THE_OBJECT = re.compile(r"(?:.*[_-]|[gu]u)?id|(?:file|image|img|photo|pic)(?:id|name)?|path|url|src")
_VERSION = re.compile(r"v|ver|version|rev|cb|_")
_RANDOM = re.compile(r"(?=.*[0-9A-Z])(?=.*[a-z]|.*[0-9].*[A-Z])[\w+/=.~:-]{16,}", re.A)
_SESSION_IN_PATH = re.compile(r";\w*(?:sess|sid|token)\w*=", re.I)


def without_signature(url: Url) -> Url | None:
    """The URL as a list may show it. None if the secret is needed to tell this object from others."""
    if "?" not in url.path and ";" not in url.path:
        return url
    path, _, query = url.path.partition("?")
    if _SESSION_IN_PATH.search(path):
        return None
    fields = query.split("&")
    secrets = {field for field in fields if _is_secret(field)}
    if not secrets:
        return url
    details = {field for field in fields if _SIGNING_DETAIL.fullmatch(unquote(field).lower())}
    kept = [field for field in fields if field not in secrets and field not in details]
    unexplained = [_name(field) for field in secrets - details]
    if is_media_name(path) or any(map(_names_the_object, kept)):
        # A random value with neither a telling name nor an expiry may be what chooses the picture.
        is_spare = bool(details) or all(_SIGNATURE.search(one) or _TOKEN.search(one) for one in unexplained)
    else:
        # A signature is computed from the rest of the URL, while a token may be all that names the object.
        is_spare = bool(details) and all(map(_SIGNATURE.search, unexplained)) and not path.endswith("/")
    if not is_spare:
        return None
    path += f"?{'&'.join(kept)}" if kept else ""
    return url._replace(href=url.origin + path, path=path)


def _name(field: str) -> str:
    return unquote(field.partition("=")[0]).lower()


def _names_the_object(field: str) -> bool:
    return bool(_NAMES_THE_OBJECT.fullmatch(_name(field))) or is_media_name(unquote(field))


def _is_secret(field: str) -> bool:
    name, value = _name(field), unquote(field.partition("=")[2] if "=" in field else field)
    if any(map(_looks_secret, re.split("[?&;]", value)[1:])):  # it holds another URL
        return True
    return _looks_secret(f"{name}={value}" if "=" in field else f"={value}")


def _looks_secret(field: str) -> bool:
    name, value = _name(field), field.partition("=")[2]
    if _SIGNATURE.search(name) or _TOKEN.search(name):
        return True
    if _names_the_object(field) or _VERSION.fullmatch(name):
        return False
    return bool(_SECRET_OR_ID.fullmatch(name) or _RANDOM.fullmatch(value[:200]))
