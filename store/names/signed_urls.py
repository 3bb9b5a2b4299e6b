"""The parts of a URL that give access to a private object, which no list may hand out."""

import re
from urllib.parse import unquote

from store.names.suffixes import is_image_name
from store.names.urls import Url

_SIGNATURE = re.compile(r"signature|hmac|(?:^|[_-])sign?$")
_SECRET = re.compile(
    r"token|secret|pass(?:w|$|code)|credential|jwt|auth(?!or(?!iz))|sess|ticket|nonce"
    r"|(?:^|[_-]|api|access|rl)key$|^(?:hash|md5|sid|code|pwd|otp|secure|verify|hdnts|hdnea)$"
)
# They come with a signature and change with it: when it ends, and who made it.
_SIGNING_DETAIL = re.compile(
    r"x-(?:amz|goog|oss)-.*|response-.*|_nc_.*|.*access(?:key)?id|key-pair-id|keyname|policy"
    r"|expir.*|exp?|e|is|oe|s[eprtv]|spr|sk(?:[estv]|[ot]id)|ts?|time(?:stamp)?|ttl|valid.*|ip"
)
_NAMES_THE_OBJECT = re.compile(r"(?:.*[_-])?id|(?:file|image|img|photo|pic)(?:id|name)?|path|url|src")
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
    details = {field for field in fields if _SIGNING_DETAIL.fullmatch(_name(field))}
    kept = [field for field in fields if field not in secrets and field not in details]
    # A signature is computed from the rest of the URL, while a token may be all that names the object.
    only_signed = details and all(_SIGNATURE.search(_name(field)) for field in secrets - details)
    named = is_image_name(path) or any(_names_the_object(field) for field in kept)
    if not named and not (only_signed and not path.endswith("/")):
        return None
    path += f"?{'&'.join(kept)}" if kept else ""
    return url._replace(href=url.origin + path, path=path)


def _name(field: str) -> str:
    return unquote(field.partition("=")[0]).lower()


def _names_the_object(field: str) -> bool:
    return bool(_NAMES_THE_OBJECT.fullmatch(_name(field))) or is_image_name(unquote(field))


def _is_secret(field: str) -> bool:
    name, value = _name(field), unquote(field.partition("=")[2] if "=" in field else field)
    if any(map(_looks_secret, re.split("[?&;]", value)[1:])):  # it holds another URL
        return True
    return _looks_secret(f"{name}={value}" if "=" in field else f"={value}")


def _looks_secret(field: str) -> bool:
    name, value = _name(field), field.partition("=")[2]
    if _SIGNATURE.search(name) or (_SECRET.search(name) and not (name == "key" and is_image_name(value))):
        return True
    return not _names_the_object(field) and _RANDOM.fullmatch(value[:200]) is not None
