"""Which source a URL belongs to: its host or, on a shared host, the tenant."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from store.names.shared_hosts import SharedHost, SharedHosts, to_ascii
from store.names.urls import Url, is_address

_CACHED_HOSTS = 65536


class SourceKind(StrEnum):
    host = "host"  # a name or address that may be exported as a domain
    tenant = "tenant"  # "host/path" on a shared host: exported only as a URL prefix
    shared = "shared"  # a shared host itself: never listed
    bucket = "bucket"
    folder = "folder"


class Source(NamedTuple):
    name: str
    kind: SourceKind


def front_page(url: Url, source: Source) -> str:
    """Of the source that the URL belongs to."""
    tenant = source.name.partition("/")[2] if source.kind is SourceKind.tenant else ""
    return f"{url.origin}/{tenant}/" if tenant else f"{url.origin}/"


@lru_cache(maxsize=_CACHED_HOSTS)
def registrable_domain(host: str) -> str:
    """The name that was bought from a registry. For a platform's tenant, that is the platform's."""
    return host if is_address(host) else _public_suffixes().registries.privatesuffix(host) or host


class SourceNamer:
    """`extra_shared` holds lines in the syntax of shared_hosts.txt; a bad one raises BadSharedHost."""

    def __init__(self, extra_shared: Iterable[str] = ()) -> None:
        self._listed = SharedHosts(extra_shared)
        self._describe = lru_cache(maxsize=_CACHED_HOSTS)(self._describe_host)

    def source_of(self, url: Url) -> Source:
        source, entry = self._describe(url.host)
        if entry and (path := entry.tenant_path(url.path)):
            return Source(source.name + path, SourceKind.tenant)
        return source

    def is_shared(self, host: str) -> bool:
        """Whether blocking this name as a domain would hit many unrelated parties."""
        return self._describe(host.lower().removesuffix("."))[0].kind is SourceKind.shared

    def may_be_shared(self, host: str) -> bool:
        """False for nearly every ordinary host, and far quicker than `is_shared`."""
        rest, _, top_level = host.rpartition(".")
        second = rest.rpartition(".")[2]
        return (
            not rest
            or _public_suffixes().reaches(top_level, second)
            or self._listed.reaches(top_level, second)
        )

    def _describe_host(self, host: str) -> tuple[Source, SharedHost | None]:
        """The host's own source, and the entry whose path rules apply to it."""
        while host.startswith("www."):
            host = host.removeprefix("www.")
        entry, covers_entry = self._listed.look_up(host)
        labels = host.count(".") + 1
        entry_labels = entry.name.count(".") + 1 if entry else 0
        if entry_labels == labels:
            return Source(host, SourceKind.shared), entry
        if host == "localhost" or is_address(host):
            return Source(host, SourceKind.host), None
        suffixes = _public_suffixes()
        suffix_labels = suffixes.labels_of_suffix(host)
        # The nearer of the two lists decides, and ours wins a tie.
        inside_platform = entry is not None and not entry.subdomain_tenants and entry_labels >= suffix_labels
        shared = covers_entry or inside_platform or suffix_labels == labels or host in suffixes.parents
        return Source(host, SourceKind.shared if shared else SourceKind.host), None


class _PublicSuffixes:
    """The Public Suffix List with its private section, and every name above one of its rules."""

    def __init__(self) -> None:
        from publicsuffixlist import PSLFILE, PublicSuffixList

        # Encoded here: the library's own encoding of every rule takes most of its loading time.
        icann, private = (
            [to_ascii(line.strip()) for line in part.splitlines() if line and not line.startswith("//")]
            for part in Path(PSLFILE).read_text("utf-8").split("// ===BEGIN PRIVATE DOMAINS===")
        )
        rules = icann + private
        self._list = PublicSuffixList(rules, accept_encoded_idn=False)
        self.registries = PublicSuffixList(icann, accept_encoded_idn=False)
        self._seconds: dict[str, set[str]] = {}
        for *_, second, top_level in (rule.split(".") for rule in rules if "." in rule):
            self._seconds.setdefault(top_level, set()).add(second)
        self.parents: set[str] = set()
        for rule in rules:
            while rule := rule.partition(".")[2]:
                self.parents.add(rule)

    def reaches(self, top_level: str, second: str) -> bool:
        """Whether any rule lies at or below this pair of labels."""
        seconds = self._seconds.get(top_level, ())
        return second in seconds or "*" in seconds

    def labels_of_suffix(self, host: str) -> int:
        suffix: str = self._list.publicsuffix(host) or host
        return suffix.count(".") + 1


@cache
def _public_suffixes() -> _PublicSuffixes:
    return _PublicSuffixes()
