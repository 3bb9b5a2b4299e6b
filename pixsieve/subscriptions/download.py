"""Downloading a list. No message holds more of its URL than the host."""

import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import IO, NamedTuple

import httpx

from pixsieve.settings import Settings
from store.errors import UserError
from store.queue.job_options import NetworkPolicy
from worker.fetch.web.guard import AddressRefused, Guard

MAX_BYTES = 1 << 30
MAX_REDIRECTS = 5
SILENCE_SECONDS = 30
DEADLINE_SECONDS = 600
_CONDITIONS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


class Route(NamedTuple):
    settings: Settings
    trusted: bool
    """The operator named the URL, so its own host may be an internal one. Where it redirects to may not."""


def download(
    location: str, validators: Mapping[str, str], file: IO[bytes], route: Route
) -> dict[str, str] | None:
    """Return the new validators, or None if the list is unchanged. A gzipped body is saved as it is."""
    headers = {header: validators[name] for name, header in _CONDITIONS.items() if name in validators}
    deadline = time.monotonic() + DEADLINE_SECONDS
    try:
        first = url = httpx.URL(location)
        for _ in range(MAX_REDIRECTS + 1):
            with _get(url, first, headers, route) as reply:
                if reply.status_code == httpx.codes.NOT_MODIFIED and headers:
                    return None
                if reply.has_redirect_location:
                    url = url.join(reply.headers["location"])
                    continue
                if reply.status_code != httpx.codes.OK:
                    raise UserError(f"{url.host} answered with HTTP {reply.status_code}")
                for chunk in reply.iter_raw():
                    file.write(chunk)
                    if file.tell() > MAX_BYTES or time.monotonic() > deadline:
                        raise UserError(
                            f"it is over {MAX_BYTES:,} bytes, or took over {DEADLINE_SECONDS} seconds"
                        )
                return {
                    name: value
                    for name in _CONDITIONS
                    if (value := reply.headers.get(name, "")).isascii() and value
                }
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
        raise UserError(f"the download failed ({cause})") from None
    raise UserError(f"it redirects more than {MAX_REDIRECTS} times")


@contextmanager
def _get(
    url: httpx.URL, first: httpx.URL, conditions: dict[str, str], route: Route
) -> Iterator[httpx.Response]:
    """Through a bare transport, because httpx's client logs whole URLs."""
    if url.scheme not in (first.scheme, "https") or not url.host:
        raise UserError("it redirects to a URL that is less safe")
    settings, is_own = route.settings, (url.host, url.port) == (first.host, first.port)
    headers = {"host": url.netloc.decode(), "user-agent": "pixsieve", "accept-encoding": "gzip", **conditions}
    if is_own and first.userinfo:
        headers["authorization"] = (
            "Basic " + b64encode(f"{first.username}:{first.password}".encode()).decode()
        )
    trusted = ssl.create_default_context()
    if settings.ca_file:
        trusted.load_verify_locations(settings.ca_file)
    timeouts = dict.fromkeys(("connect", "read", "write", "pool"), SILENCE_SECONDS)
    extensions = {"timeout": timeouts, "sni_hostname": url.raw_host.decode()}
    hosts = [url.host] if is_own and route.trusted else _allowed_addresses(url, route)
    # Connecting to the very address that was checked leaves no room for a second answer from DNS.
    hosts = [url.host] if settings.proxy else hosts
    with httpx.HTTPTransport(verify=trusted, proxy=settings.proxy) as transport:
        for host in hosts:
            request = httpx.Request("GET", url.copy_with(host=host), headers=headers, extensions=extensions)
            try:
                reply = transport.handle_request(request)
                break
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if host == hosts[-1]:
                    raise
        with closing(reply):
            yield reply


def _allowed_addresses(url: httpx.URL, route: Route) -> list[str]:
    guard = Guard(NetworkPolicy(allow_networks=route.settings.allow_network))
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        addresses = [
            str(one[4][0]) for one in socket.getaddrinfo(url.raw_host, port, type=socket.SOCK_STREAM)
        ]
        for address in addresses:
            guard.check(address, port)
    except AddressRefused:
        raise UserError(
            f"{url.host} has no public address; the setting allow_network opens a range"
        ) from None
    except socket.gaierror as error:
        if route.settings.proxy and route.trusted:  # a school's machines may have no DNS for the outside
            return []
        raise UserError(f"{url.host} cannot be looked up ({error.strerror})") from None
    return addresses
