"""The folder of an installation's secrets and certificates. docs/security.md lists what is in it.

Only its owner may enter it. Each container, whatever its user, is given one subfolder, so what lies in those
is readable by all.
"""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Literal

from cryptography import x509

from rotorwatch.config import Strict, load_config
from rotorwatch.errors import InputError
from rotorwatch_cloud.deploy.authority import Authority, Credentials, alternative_names, write_file

INGEST_IDENTITY = "service:ingest"
"""As deploy/broker/acl names it. No edge's name may hold a colon."""
RENEW_WITHIN = timedelta(days=90)
SHARED = 0o644


class _Facts(Strict):
    format: Literal[1] = 1
    hosts: tuple[str, ...] = ("localhost", "127.0.0.1")
    https_port: int = 443
    broker_port: int = 8883


class Installation:
    def __init__(self, folder: Path) -> None:
        if not (folder / "installation.json").is_file():
            raise InputError(f"{folder} is no installation: run `rotorwatch deploy init`, or give --folder")
        self.folder = folder
        facts = load_config(folder / "installation.json", _Facts)
        self.https_port, self.broker_port, self.hosts = facts.https_port, facts.broker_port, facts.hosts
        """By which edges and browsers reach the server. Bundles name the first."""
        self.authority = Authority(folder / "authority")

    @classmethod
    def prepare(cls, folder: Path, hosts: Sequence[str], **ports: int | None) -> "Installation":
        """Make what is missing and renew what is due. Secrets and the authority are never replaced."""
        hosts, facts = [_host(host) for host in hosts], folder / "installation.json"
        if not facts.exists() and folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} holds other files: give --folder a new or empty one")
        known = load_config(facts, _Facts) if facts.exists() else _Facts()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        if not facts.exists():
            write_file(folder / ".gitignore", b"*\n")
            Authority.create(folder / "authority")
        # Names are only ever added: enrolled edges go on using the one in their bundle.
        given = {name: port for name, port in ports.items() if port}
        now = known.model_copy(update={"hosts": tuple(dict.fromkeys([*hosts, *known.hosts])), **given})
        write_file(facts, now.model_dump_json().encode())
        installation = cls(folder)
        installation._provide()
        return installation

    @property
    def url(self) -> str:
        return f"https://{self._address}" + (f":{self.https_port}" if self.https_port != 443 else "")

    @property
    def broker_url(self) -> str:
        return f"mqtts://{self._address}:{self.broker_port}"

    @property
    def _address(self) -> str:
        return f"[{self.hosts[0]}]" if ":" in self.hosts[0] else self.hosts[0]

    def publish_revocations(self) -> None:
        """The broker restarts when this file changes, so it is written only then."""
        path = self.folder / "broker" / "crl.pem"
        if not path.exists() or not self.authority.is_current(path.read_bytes()):
            self.share("broker/crl.pem", self.authority.revocation_list())

    def share(self, name: str, content: bytes) -> None:
        write_file(self.folder / name, content, SHARED)
        (self.folder / name).parent.chmod(0o755)

    def share_credentials(self, subfolder: str, credentials: Credentials) -> None:
        self.share(f"{subfolder}/ca.pem", self.authority.pem)
        self.share(f"{subfolder}/key.pem", credentials.key)
        self.share(f"{subfolder}/cert.pem", credentials.certificate)

    def is_due(self, subfolder: str, hosts: Sequence[str] = ()) -> bool:
        """A certificate that the site put there in place of ours is left alone."""
        path = self.folder / subfolder / "cert.pem"
        if not path.exists():
            return True
        try:
            certificate = x509.load_pem_x509_certificate(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path}: not a PEM certificate") from error
        if not self.authority.signed(certificate):
            return False
        lacks_a_name = bool(hosts) and not set(alternative_names(hosts)).issubset(
            certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        )
        return lacks_a_name or certificate.not_valid_after_utc - datetime.now(UTC) < RENEW_WITHIN

    def _provide(self) -> None:
        for subfolder, name, hosts in (
            ("broker", "service:broker", (*self.hosts, "broker")),
            ("https", "service:api", self.hosts),
            ("ingest", INGEST_IDENTITY, ()),
        ):
            if self.is_due(subfolder, hosts):
                issued = self.authority.issue(name, hosts=hosts, backdated=subfolder == "broker")
                self.share_credentials(subfolder, issued)
        self.publish_revocations()

        self._password("admin")
        postgres, redis = self._password("postgres"), self._password("redis")
        self.share("redis/redis.conf", f"requirepass {redis}\n".encode())
        loaded = b"".join((self.folder / name / "cert.pem").read_bytes() for name in ("https", "ingest"))
        variables = {
            "PUBLISHED_HTTPS_PORT": self.https_port,
            "PUBLISHED_BROKER_PORT": self.broker_port,
            "ROTORWATCH_DATABASE_URL": f"postgresql://rotorwatch:{postgres}@/rotorwatch?host=/run/postgresql",
            "ROTORWATCH_REDIS_URL": f"unix://:{redis}@/run/redis/redis.sock",
            "ROTORWATCH_SECRET_KEY": self._password("routes"),
            "ROTORWATCH_PUBLIC_URL": self.url,
            # Services read certificates at start, and Compose restarts those whose environment has changed.
            "CERTIFICATES": hashlib.sha256(loaded).hexdigest()[:16],
        }
        write_file(self.folder / "cloud.env", "".join(f"{k}={v}\n" for k, v in variables.items()).encode())
        if not (self.folder / "settings.env").exists():
            write_file(
                self.folder / "settings.env", b"# Your own ROTORWATCH_* settings: see docs/services.md.\n"
            )

    def _password(self, owner: str) -> str:
        path = self.folder / owner / "password"
        if not path.exists():
            self.share(f"{owner}/password", secrets.token_hex(16).encode() + b"\n")
        return path.read_text().strip()


def _host(text: str) -> str:
    text = text.strip().lower()
    try:
        return str(ip_address(text.strip("[]")))
    except ValueError:
        if re.fullmatch(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", text):
            return text
    raise InputError(f"--host {text!r:.80}: give a name or an address alone, such as rotorwatch.example.com")
