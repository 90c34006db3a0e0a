"""Certificates for the lab's servers and administrators."""

import base64
import datetime
import functools
import ipaddress
import re
import ssl
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .common import Json


@dataclass(frozen=True)
class Pair:
    certificate: bytes
    key: bytes

    @classmethod
    def from_config(cls, pair: Json) -> "Pair":
        return cls(base64.b64decode(pair["crt"]), base64.b64decode(pair["key"]).replace(b"ED25519 ", b""))

    @property
    def fingerprint(self) -> str:
        return x509.load_pem_x509_certificate(self.certificate).fingerprint(hashes.SHA256()).hex(":").upper()

    def save(self, stem: Path) -> tuple[str, str]:
        Path(f"{stem}.crt").write_bytes(self.certificate)
        Path(f"{stem}.key").write_bytes(self.key)
        return f"{stem}.crt", f"{stem}.key"


def trusting_anyone() -> ssl.SSLContext:
    """For the lab's own servers. aiohttp's `ssl=False` would first read all of the system's authorities."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


@functools.cache
def _private_key(pem: bytes) -> Any:
    """Loading checks an RSA key, which takes a tenth of a second."""
    return serialization.load_pem_private_key(pem, None)


def has_group(certificate: bytes, group: str) -> bool:
    names = x509.load_pem_x509_certificate(certificate).subject.get_attributes_for_oid(NameOID.ORGANIZATION_NAME)
    return any(name.value == group for name in names)


@functools.cache
def key_ids(bundle: bytes) -> frozenset[bytes]:
    """Of each authority in it. Those that follow each other have the same name."""
    certificates = re.findall(rb"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----", bundle, re.DOTALL)
    return frozenset(
        x509.load_pem_x509_certificate(pem).extensions.get_extension_for_class(x509.SubjectKeyIdentifier).value.digest
        for pem in certificates
    )


def issuer_id(certificate: bytes) -> bytes | None:
    extensions = x509.load_pem_x509_certificate(certificate).extensions
    return extensions.get_extension_for_class(x509.AuthorityKeyIdentifier).value.key_identifier


def days_left(certificate: bytes) -> float:
    return (
        x509.load_pem_x509_certificate(certificate).not_valid_after - datetime.datetime.utcnow()
    ) / datetime.timedelta(days=1)


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def issue(authority: Pair | None, name: str, *, group: str = "lab", names: Iterable[str] = ()) -> Pair:
    """Without an authority, makes one."""
    signer = _private_key(authority.key) if authority else None
    edwards = isinstance(signer, ed25519.Ed25519PrivateKey)
    key: Any = ed25519.Ed25519PrivateKey.generate() if edwards else ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name(
        [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group), x509.NameAttribute(NameOID.COMMON_NAME, name)]
    )
    now = datetime.datetime.now(datetime.UTC)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(x509.load_pem_x509_certificate(authority.certificate).subject if authority else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(hours=1))
        .not_valid_after(now + datetime.timedelta(days=730))
        .add_extension(x509.BasicConstraints(ca=not authority, path_length=None), critical=True)
    )
    if authority:
        usages = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        (issuer,) = key_ids(authority.certificate)
        builder = builder.add_extension(usages, critical=False)
        builder = builder.add_extension(x509.AuthorityKeyIdentifier(issuer, None, None), critical=False)
    else:
        builder = builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    if alternatives := [_alternative(item) for item in names]:
        builder = builder.add_extension(x509.SubjectAlternativeName(alternatives), critical=False)
    certificate = builder.sign(signer or key, None if edwards else hashes.SHA256())
    pem = serialization.Encoding.PEM
    return Pair(
        certificate.public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    )
