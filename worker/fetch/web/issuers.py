"""Finding the intermediate certificates that a server leaves out, at the addresses that its own names."""

import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from ipaddress import ip_address

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from cryptography.x509.oid import AuthorityInformationAccessOID
from cryptography.x509.verification import (
    Criticality,
    ExtensionPolicy,
    PolicyBuilder,
    Store,
    VerificationError,
)

from store.names.urls import is_address

MAX_DOWNLOADS = 5
MAX_CERTIFICATES_IN_A_FILE = 10
_UNREADABLE = (ValueError, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType)


async def add_missing_issuers(
    context: ssl.SSLContext, host: str, leaf_der: bytes, download: Callable[[str], Awaitable[bytes]]
) -> None:
    """Anyone can serve a certificate, so only those on a valid path to a trusted root enter the context."""
    with suppress(*_UNREADABLE):
        leaf = x509.load_der_x509_certificate(leaf_der)
        found: list[x509.Certificate] = []
        addresses = _issuer_addresses(leaf)
        for _ in range(MAX_DOWNLOADS):
            if not addresses:
                return
            new = _certificates(await download(addresses.pop(0)))[:MAX_CERTIFICATES_IN_A_FILE]
            found += [one for one in new if _loosely(one.subject) != _loosely(one.issuer)]
            if path := _path_to_root(leaf, host, found, context):
                context.load_verify_locations(cadata=b"".join(one.public_bytes(Encoding.DER) for one in path))
                return
            addresses = [address for one in new for address in _issuer_addresses(one)] + addresses


def _loosely(name: x509.Name) -> set[str]:
    """OpenSSL compares names so, and would trust as a root whatever seems to have issued itself."""
    return {"".join(str(part.value).lower().split()) for part in name}


def _issuer_addresses(certificate: x509.Certificate) -> list[str]:
    return [
        access.access_location.value
        for extension in certificate.extensions
        if isinstance(extension.value, x509.AuthorityInformationAccess)
        for access in extension.value
        if access.access_method == AuthorityInformationAccessOID.CA_ISSUERS
        and isinstance(access.access_location, x509.UniformResourceIdentifier)
    ]


def _certificates(data: bytes) -> list[x509.Certificate]:
    with suppress(*_UNREADABLE):
        return [x509.load_der_x509_certificate(data)]
    for load in (x509.load_pem_x509_certificates, pkcs7.load_der_pkcs7_certificates):
        with suppress(*_UNREADABLE, UnsupportedAlgorithm):
            return load(data)
    return []


def _path_to_root(
    leaf: x509.Certificate, host: str, found: list[x509.Certificate], context: ssl.SSLContext
) -> list[x509.Certificate]:
    """Without the leaf; empty if there is none. OpenSSL checks the rest at the next handshake."""
    issuers = [one.issuer.public_bytes() for one in found]
    trusted = [der for der in context.get_ca_certs(binary_form=True) if any(name in der for name in issuers)]
    if not trusted:
        return []
    anything = ExtensionPolicy.permit_all()
    policy = PolicyBuilder().store(Store([x509.load_der_x509_certificate(der) for der in trusted]))
    policy = policy.extension_policies(
        ca_policy=anything.require_present(x509.BasicConstraints, Criticality.AGNOSTIC, None),
        ee_policy=anything.require_present(x509.SubjectAlternativeName, Criticality.AGNOSTIC, None),
    )
    name = x509.IPAddress(ip_address(host)) if is_address(host) else x509.DNSName(host.removesuffix("."))
    try:
        return policy.build_server_verifier(name).verify(leaf, found)[1:]
    except VerificationError:
        return []
