"""Certificates that name where their issuer can be fetched, which trustme's cannot."""

import ssl
import subprocess
from datetime import UTC, datetime, timedelta
from tempfile import NamedTemporaryFile

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.support.programs import program


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


class Certificate:
    """An authority, unless it has `hosts`. With no `issuer` it signs itself."""

    def __init__(self, name, issuer=None, *, hosts=(), issuer_at=(), issuer_name=None, use_rsa=False):
        self.name, now = name, datetime.now(UTC)
        self.key = (
            rsa.generate_private_key(65537, 2048) if use_rsa else ec.generate_private_key(ec.SECP256R1())
        )
        issuer = issuer or self
        builder = x509.CertificateBuilder(
            issuer_name=_name(issuer_name or issuer.name),
            subject_name=_name(name),
            public_key=self.key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=9),
        ).add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
        if hosts:
            builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), False)
        if issuer_at:
            method = x509.oid.AuthorityInformationAccessOID.CA_ISSUERS
            places = [
                x509.AccessDescription(method, x509.UniformResourceIdentifier(url)) for url in issuer_at
            ]
            builder = builder.add_extension(x509.AuthorityInformationAccess(places), False)
        self.x509 = builder.sign(issuer.key, hashes.SHA256())
        self.der, self.pem = map(self.x509.public_bytes, (Encoding.DER, Encoding.PEM))

    def server_context(self):
        """It sends this certificate alone."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with NamedTemporaryFile() as file:
            file.write(self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()) + self.pem)
            file.flush()
            context.load_cert_chain(file.name)
        return context

    def trust_in(self, home):
        """For a Chromium that has this home folder."""
        (folder := home / ".pki" / "nssdb").mkdir(parents=True)
        certutil = [program("certutil"), "-d", f"sql:{folder}"]
        subprocess.run([*certutil, "-N", "--empty-password"], check=True)
        subprocess.run([*certutil, "-A", "-n", self.name, "-t", "C,,"], input=self.der, check=True)
