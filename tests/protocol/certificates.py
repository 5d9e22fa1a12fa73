"""A Mosquitto that wants client certificates, from a throwaway authority."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.servers.processes import Mosquitto, free_port


class TlsBroker(Mosquitto):
    """An edge may use only its own topics, and `cloud` any."""

    def __init__(self, folder):
        self._folder, self._authority = folder, None
        self._authority = self._issue("ca")
        self._issue("broker")
        (folder / "acl").write_text("pattern readwrite rotorwatch/v1/%u/#\nuser cloud\ntopic readwrite #\n")
        port = free_port()
        super().__init__(
            f"listener {port} 127.0.0.1\ncafile {folder}/ca.pem\ncertfile {folder}/broker.pem\n"
            f"keyfile {folder}/broker.key\nrequire_certificate true\nuse_identity_as_username true\n"
            f"acl_file {folder}/acl\nset_tcp_nodelay true\n",
            port=port,
        )

    def settings(self, name, port=None):
        self._issue(name)
        files = {"ca_file": "ca.pem", "cert_file": f"{name}.pem", "key_file": f"{name}.key"}
        url = f"mqtts://127.0.0.1:{port or self.port}"
        return {"url": url, **{key: str(self._folder / file) for key, file in files.items()}}

    def _issue(self, name):
        key = ec.generate_private_key(ec.SECP256R1())
        subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        issuer, signer = self._authority or (subject, key)
        now, is_authority = datetime.now(UTC), self._authority is None
        certificate = (
            x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
            .add_extension(x509.KeyUsage(True, *[False] * 4, is_authority, *[False] * 3), critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), False)
            .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
            .sign(signer, hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        (self._folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (self._folder / f"{name}.key").write_bytes(private)
        return subject, key
