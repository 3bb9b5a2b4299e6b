"""What a job was asked to do. The options travel in the job's row, so every worker applies the same ones."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from ipaddress import ip_address, ip_network
from math import isfinite
from typing import Any, Self

from store.errors import BadValue

KIB = 1024
MIB = 1024 * KIB

DEFAULT_HOST_RATE = 10.0
"""Requests a second."""
DEFAULT_HOST_CONNECTIONS = 4
_ENDPOINT = re.compile(r"https?://[\w.:\[\]-]+(?:/[\w./-]*)?", re.ASCII)


@dataclass(frozen=True)
class Limits:
    """Each has the name of its setting."""

    max_image_bytes: int = 64 * MIB
    max_pixels: int = 120_000_000
    min_side: int = 64
    max_page_bytes: int = 8 * MIB
    max_sitemap_bytes: int = 50 * MIB
    max_robots_bytes: int = 500 * KIB
    max_url_bytes: int = 8 * KIB
    max_redirects: int = 10
    max_attempts: int = 3


@dataclass(frozen=True)
class NetworkPolicy:
    """Where a job may connect, and how it finds addresses."""

    allow_networks: tuple[str, ...] = ()
    typed_endpoints: tuple[str, ...] = ()
    """`ADDRESS PORT` for each address that the operator typed as an input."""
    resolve: tuple[str, ...] = ()
    dns_servers: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for network in self.allow_networks:
            try:
                ip_network(network, strict=False)
            except ValueError:
                raise BadValue(
                    f"--allow-network takes a range such as 10.0.0.0/8, not {network!r}."
                ) from None
        for rule in self.resolve:
            pattern, _, address = rule.partition("=")
            if not pattern or not split_port(address):
                raise BadValue(
                    f"--resolve takes PATTERN=ADDRESS[:PORT], such as '*.test=127.0.0.1', not {rule!r}."
                )
        for server in self.dns_servers:
            if not split_port(server):
                raise BadValue(f"--dns-server takes ADDRESS or ADDRESS:PORT, not {server!r}.")


@dataclass(frozen=True)
class JobOptions:
    network: NetworkPolicy = field(default_factory=NetworkPolicy)
    limits: Limits = field(default_factory=Limits)
    host_rate: float | None = None
    """None when not given: the default then holds for public hosts only. 0 is no limit."""
    host_connections: int | None = None
    timeout: float = 30.0
    representative: bool = False
    depth: int = 5
    max_pages: int = 100
    all_images: bool = False
    ignore_robots: bool = False
    column: str | None = None
    """Where the URLs are in a list that is a table."""
    s3_endpoint: str | None = None
    s3_anonymous: bool = False
    recheck_mixed: bool = False
    recheck_stale: bool = False
    """Besides its inputs, the job crawls these sources of the store."""
    s3_requester_pays: bool = False
    only_new: bool = False
    """Sites and URLs that are known already are left out of its inputs."""

    def __post_init__(self) -> None:
        for option, value, least in [
            ("--host-rate", self.host_rate, 0),
            ("--host-connections", self.host_connections, 1),
            ("--timeout", self.timeout, 0.01),
            ("--depth", self.depth, 0),
            ("--max-pages", self.max_pages, 1),
        ]:
            if value is not None and not (least <= value < 2**31 and isfinite(value)):
                raise BadValue(f"{option} must be a number from {least} up, not {value}.")
        if self.s3_endpoint is not None and not _ENDPOINT.fullmatch(self.s3_endpoint):
            raise BadValue("--s3-endpoint takes a URL such as https://s3.example:9000, with no credentials.")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        network = NetworkPolicy(**{name: tuple(value) for name, value in values["network"].items()})
        return cls(**{**values, "network": network, "limits": Limits(**values["limits"])})


def split_port(text: str) -> tuple[str, int | None] | None:
    """None unless it is ADDRESS or ADDRESS:PORT."""
    if _is_address(text):
        return text, None
    address, _, port = text.rpartition(":")
    address = address.strip("[]")
    return (
        (address, int(port)) if _is_address(address) and port.isdecimal() and 0 < int(port) < 2**16 else None
    )


def _is_address(text: str) -> bool:
    try:
        ip_address(text)
    except ValueError:
        return False
    return True
