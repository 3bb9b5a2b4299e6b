"""Which files or objects an input names, and which tenant each belongs to.

A pattern has `*` as a whole segment, as in `s3://media/customers/*/` or `/srv/www/*/uploads/`. Each of its
matches is a tenant, named without the last slash.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from store.errors import BadValue
from store.names.file_names import name_of_path, path_of_name
from store.names.s3_urls import SCHEME, parse_s3

_ANY = "/*/"


def is_pattern(text: str) -> bool:
    return _ANY in f"/{text}/"


@dataclass(frozen=True)
class Extent:
    text: str
    """A bucket's prefix; or a folder's path or a pattern, with a slash at its end."""

    @classmethod
    def parse(cls, text: str) -> "Extent":
        """From a bucket's URL, or a path as it is typed or kept."""
        if is_pattern(text) and text.rpartition("/")[2] == "*":
            raise BadValue(f"{text}: end it with a slash to make each match a tenant, or leave the * out")
        if text[: len(SCHEME)].lower() == SCHEME:
            url = parse_s3(text).url
            return cls(url.removesuffix("/") + "/" if is_pattern(url) else url)
        fixed, star, rest = f"{path_of_name(text).absolute()}/".partition(_ANY)
        path = os.path.realpath(fixed or "/").removesuffix("/") + (star + rest or "/")
        if star and (".." in rest.split("/") or name_of_path(path) != path):
            raise BadValue(f"{text!r}: a pattern must be in UTF-8, with no .. after its *")
        return cls(path)

    @classmethod
    def of_input(cls, kept: str) -> "Extent | None":
        """From an input as a job keeps it. None for one on the web."""
        if kept[: len(SCHEME)].lower() == SCHEME:
            return cls(parse_s3(kept).url)
        # Only a pattern is kept with its last slash: any other path with a * in it is a file's.
        is_path = kept.startswith(("/", "file:")) and (kept.endswith("/") or not is_pattern(kept))
        return cls.of_source(kept) if is_path else None

    @classmethod
    def of_source(cls, name: str) -> "Extent":
        return cls(_plain(name).removesuffix("/") + "/")

    @property
    def is_bucket(self) -> bool:
        return self.text.startswith(SCHEME)

    @property
    def is_pattern(self) -> bool:
        return _ANY in self.text

    @property
    def root(self) -> str:
        """What the names of all that it covers begin with."""
        return self.text.partition(_ANY)[0] + "/" if self.is_pattern else self.text

    @cached_property
    def source(self) -> str:
        """The bucket or folder that it lies in."""
        return parse_s3(self.text).origin if self.is_bucket else name_of_path(self.root[:-1] or "/")

    def covers(self, name: str) -> bool:
        return self._start.match(_plain(name)) is not None

    def covers_source(self, source: str) -> bool:
        return self._start.match(self.of_source(source).text) is not None

    def tenant_of(self, name: str) -> str | None:
        match = self._start.match(_plain(name)) if self.is_pattern else None
        return name_of_path(match[0][:-1]) if match else None

    @cached_property
    def _start(self) -> re.Pattern[str]:
        *folders, rest = self.text.split("/")
        segments = ["[^/]+" if folder == "*" else re.escape(folder) for folder in folders]
        return re.compile("/".join([*segments, re.escape(rest)]))


class Splits:
    """The patterns by which a store's buckets and folders are split. Of two that match, the deeper wins."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = [Extent(text) for text in sorted(patterns, key=lambda text: -text.count("/"))]

    def tenant_of(self, name: str) -> str | None:
        return next(filter(None, (pattern.tenant_of(name) for pattern in self.patterns)), None)

    def is_tenant(self, source: str) -> bool:
        return self.tenant_of(f"{source}/any") == source


def _plain(name: str) -> str:
    """A file whose name is not UTF-8 is stored as a URL, and is its tenant's all the same."""
    if name.startswith("file:"):
        name = str(path_of_name(name))
    return os.path.normpath(name) if name.startswith("/") else name
