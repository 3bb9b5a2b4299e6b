"""TLS settings: certificates are always verified, and every server that Chromium talks to is understood."""

import ssl
from functools import cache
from pathlib import Path

import httpx

# Python leaves out RSA key exchange and the SHA-1 MACs. They come last, so only old servers choose them.
CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:RSA+AESGCM:RSA+AES:!aNULL:!aDSS:!AESCCM"
_LEGACY_SERVER_CONNECT = 0x4  # servers without RFC 5746; the ssl module names it from Python 3.12


@cache
def verifying_context(ca_file: Path | None) -> ssl.SSLContext:
    context = _tolerant(httpx.create_ssl_context())
    # A chain must end in a root, not in an intermediate that was fetched and added later.
    context.verify_flags &= ~(ssl.VERIFY_X509_PARTIAL_CHAIN | ssl.VERIFY_X509_STRICT)
    if ca_file:
        context.load_verify_locations(ca_file)
    return context


@cache
def trusting_context() -> ssl.SSLContext:
    """Only for looking at a certificate."""
    return _tolerant(httpx.create_ssl_context(verify=False))


def _tolerant(context: ssl.SSLContext) -> ssl.SSLContext:
    context.set_ciphers(CIPHERS)
    context.options |= _LEGACY_SERVER_CONNECT
    return context
