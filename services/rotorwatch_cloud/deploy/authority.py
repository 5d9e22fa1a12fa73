"""An installation's own certificate authority: a folder with its key, and all that it issued and revoked."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from rotorwatch.errors import InputError
from rotorwatch.operation.durable import write_whole

AUTHORITY_DAYS = 30 * 365
CERTIFICATE_DAYS = 820
"""Apple's systems refuse a server's that lasts over 825."""
DAWN = datetime(1970, 1, 2, tzinfo=UTC)
"""An edge whose clock has reset must still accept the broker, since it learns the time through it."""
_PEM = serialization.Encoding.PEM


class Credentials(NamedTuple):
    certificate: bytes
    key: bytes


def write_file(path: Path, content: bytes, mode: int = 0o600) -> None:
    """For the owner's eyes alone, unless `mode` says otherwise."""
    write_whole(path, content, mode)


def holder(certificate: x509.Certificate) -> str:
    return str(certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)


def alternative_names(hosts: Sequence[str]) -> x509.SubjectAlternativeName:
    def name(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ip_address(host))
        except ValueError:
            return x509.DNSName(host)

    return x509.SubjectAlternativeName([name(host) for host in dict.fromkeys(hosts)])


class Authority:
    """Each certificate is a file in `issued/`, and revoking it adds a mark in `revoked/`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self.pem = (folder / "ca.pem").read_bytes()
            self._certificate = x509.load_pem_x509_certificate(self.pem)
            key = serialization.load_pem_private_key((folder / "ca.key").read_bytes(), None)
        except (ValueError, TypeError) as error:
            raise InputError(f"{folder}: the authority's certificate or key is damaged") from error
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        self._key = key

    @classmethod
    def create(cls, folder: Path) -> "Authority":
        key = ec.generate_private_key(ec.SECP256R1())
        name = f"Rotorwatch authority {x509.random_serial_number():x}"[:29]
        made = _builder(name, key, DAWN, AUTHORITY_DAYS, authority=True).issuer_name(_subject(name))
        write_file(folder / "ca.key", _private_pem(key))
        write_file(folder / "ca.pem", made.sign(key, hashes.SHA256()).public_bytes(_PEM), 0o644)
        return cls(folder)

    def issue(
        self, name: str, *, hosts: Sequence[str] = (), days: int = CERTIFICATE_DAYS, backdated: bool = False
    ) -> Credentials:
        """A server's if it has `hosts`, else a client's. Neither can pass for the other."""
        key = ec.generate_private_key(ec.SECP256R1())
        start = DAWN if backdated else datetime.now(UTC) - timedelta(days=1)
        purpose = ExtendedKeyUsageOID.SERVER_AUTH if hosts else ExtendedKeyUsageOID.CLIENT_AUTH
        builder = (
            _builder(name, key, start, days, authority=False)
            .issuer_name(self._certificate.subject)
            .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
            .add_extension(self._identifier(), critical=False)
        )
        if hosts:
            builder = builder.add_extension(alternative_names(hosts), critical=False)
        certificate = builder.sign(self._key, hashes.SHA256())
        pem = certificate.public_bytes(_PEM)
        write_file(self._folder / "issued" / f"{certificate.serial_number:x}.pem", pem)
        return Credentials(pem, _private_pem(key))

    def signed(self, certificate: x509.Certificate) -> bool:
        return certificate.issuer == self._certificate.subject

    def issued(self) -> list[x509.Certificate]:
        """Those that are not revoked."""
        revoked = self._revoked()
        found = (x509.load_pem_x509_certificate(p.read_bytes()) for p in self._folder.glob("issued/*.pem"))
        return [certificate for certificate in found if certificate.serial_number not in revoked]

    def revoke(self, certificate: x509.Certificate) -> None:
        write_file(self._folder / "revoked" / f"{certificate.serial_number:x}.mark", b"")

    def revocation_list(self) -> bytes:
        """It lasts as long as the authority: a broker with a list that is out of date refuses everyone."""
        builder = x509.CertificateRevocationListBuilder(
            self._certificate.subject, DAWN, self._certificate.not_valid_after_utc
        ).add_extension(self._identifier(), critical=False)
        for serial in sorted(self._revoked()):
            builder = builder.add_revoked_certificate(x509.RevokedCertificateBuilder(serial, DAWN).build())
        return builder.sign(self._key, hashes.SHA256()).public_bytes(_PEM)

    def is_current(self, revocation_list: bytes) -> bool:
        return {entry.serial_number for entry in x509.load_pem_x509_crl(revocation_list)} == self._revoked()

    def _revoked(self) -> set[int]:
        return {int(path.stem, 16) for path in self._folder.glob("revoked/*.mark")}

    def _identifier(self) -> x509.AuthorityKeyIdentifier:
        return x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _builder(
    name: str, key: ec.EllipticCurvePrivateKey, start: datetime, days: int, *, authority: bool
) -> x509.CertificateBuilder:
    usage = x509.KeyUsage(
        digital_signature=True, key_cert_sign=authority, crl_sign=authority, content_commitment=False,
        key_encipherment=False, data_encipherment=False, key_agreement=False, encipher_only=False,
        decipher_only=False,
    )  # fmt: skip
    return (
        x509.CertificateBuilder()
        .subject_name(_subject(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(datetime.now(UTC) + timedelta(days=days))
        .add_extension(x509.BasicConstraints(authority, 0 if authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
