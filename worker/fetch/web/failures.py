"""Turning what went wrong with a request into a reason, and deciding whether to try again."""

import os
import ssl
import time
from collections.abc import Iterator
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import aiohttp
import httpx

from store.codes import Reason
from worker.fetch.web.guard import AddressRefused
from worker.fetch.web.http1 import CutShort
from worker.fetch.web.resolver import LookupFailed
from worker.outcomes import Failure

NETWORK_ERRORS = (
    httpx.HTTPError,
    httpx.InvalidURL,
    aiohttp.ClientError,
    OSError,
    UnicodeError,
)
SLOW_DOWN = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE)
MAX_RETRY_AFTER_SECONDS = 86400
_REFUSALS = (
    HTTPStatus.UNAUTHORIZED,
    HTTPStatus.PAYMENT_REQUIRED,
    HTTPStatus.FORBIDDEN,
    HTTPStatus.NOT_ACCEPTABLE,  # ModSecurity's answer to a crawler
    HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS,
)


def failure_of_error(error: BaseException, timeout: float) -> Failure:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, AddressRefused):
            return Failure(Reason.ADDRESS_REFUSED, str(cause.strerror))
        if isinstance(cause, LookupFailed):
            return Failure(Reason.DNS, str(cause.strerror), retry=cause.temporary)
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, aiohttp.ClientError):
            message = getattr(cause, "verify_message", None) or cause.reason or str(cause)
            return Failure(Reason.TLS, message, retry=isinstance(cause, ssl.SSLEOFError))
    if isinstance(error, TimeoutError):
        return Failure(
            Reason.TIMEOUT, f"not finished within the limit of {timeout:g} s (--timeout)", retry=True
        )
    for cause in causes:
        if isinstance(cause, aiohttp.ClientHttpProxyError):
            return Failure(Reason.CONNECT, f"the proxy answered {cause.status}", retry=cause.status >= 500)
        if isinstance(cause, aiohttp.ClientConnectorError):
            why = os.strerror(cause.errno) if cause.errno else cause.os_error
            return Failure(Reason.CONNECT, f"{cause.host}:{cause.port}: {why}", retry=True)
        if isinstance(cause, CutShort | aiohttp.ClientConnectionError | ConnectionError):
            return Failure(Reason.BAD_REPLY, str(CutShort()), retry=True)
    return Failure(Reason.BAD_REPLY, f"not valid HTTP: {getattr(error, 'message', None) or error}")


def failure_of_status(status: int) -> Failure:
    detail = f"HTTP {status}"
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
        return Failure(Reason.NOT_FOUND, detail)
    if status in _REFUSALS:
        return Failure(Reason.FORBIDDEN, detail)
    if status == HTTPStatus.TOO_MANY_REQUESTS:
        return Failure(Reason.RATE_LIMITED, detail, retry=True)
    return Failure(Reason.HTTP_ERROR, detail, retry=status >= 500 or status == HTTPStatus.REQUEST_TIMEOUT)


def retry_after(header: str | None) -> float | None:
    """The seconds that a Retry-After header asks for."""
    try:
        text = (header or "").strip()
        seconds = int(text) if text.isdecimal() else _moment(text) - time.time()
    except (ValueError, OverflowError):
        return None
    return float(min(max(seconds, 0), MAX_RETRY_AFTER_SECONDS))


def _moment(date: str) -> float:
    """A date that names no zone, as in the asctime format, is in UTC."""
    parsed = parsedate_to_datetime(date)
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__
