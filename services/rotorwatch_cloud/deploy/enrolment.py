"""An edge's bundle: its certificate, key and a config to start from. Also renewing and revoking."""

from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import yaml
from cryptography import x509
from pydantic import TypeAdapter, ValidationError

from rotorwatch.config import load_config
from rotorwatch.errors import InputError
from rotorwatch.plant.schema import Plant
from rotorwatch.protocol.topics import EdgeName
from rotorwatch_cloud.deploy.authority import holder, write_file
from rotorwatch_cloud.deploy.installation import Installation

DATA_DIR = "/var/lib/rotorwatch"
"""The image's volume, and the systemd unit's state directory."""
SIMULATED_EDGE = "simulated-plant"
_CREDENTIALS = {"ca_file": "ca.pem", "cert_file": "cert.pem", "key_file": "key.pem"}
_SOURCES = """\
# Where the waveforms come from: see docs/sources.md. Nothing runs until there is one, such as:
#   - {type: folder, path: /exports}
sources:
"""


def edge_certificates(installation: Installation) -> list[x509.Certificate]:
    """Those that are not revoked, by edge and then by expiry."""
    own = (certificate for certificate in installation.authority.issued() if ":" not in holder(certificate))
    return sorted(own, key=lambda certificate: (holder(certificate), certificate.not_valid_after_utc))


def enrol(installation: Installation, name: str, time_zone: str, plant: Path | None, days: int) -> Path:
    """Returns the bundle's folder. An edge that was revoked may be enrolled again, and keeps its config."""
    bundle = _bundle(installation, name)
    # Without regard to case, since some file systems would give both names one bundle.
    taken = {holder(certificate).lower() for certificate in edge_certificates(installation)}
    if name.lower() in taken | {SIMULATED_EDGE}:
        raise InputError(
            f"the name {name} is taken; `rotorwatch deploy renew` gives an edge a new certificate"
        )
    try:
        ZoneInfo(time_zone)
    except (KeyError, ValueError, OSError) as error:
        raise InputError(f"--time-zone {time_zone!r:.60}: not a zone such as Europe/Berlin or UTC") from error
    if plant:
        load_config(plant, Plant)
        write_file(bundle / "plant.yaml", plant.read_bytes(), 0o644)
    if not (bundle / "edge.yaml").exists():
        config = _config(name, time_zone, installation.broker_url) | {"plant": "plant.yaml"}
        write_file(bundle / "edge.yaml", (yaml.safe_dump(config, sort_keys=False) + _SOURCES).encode())
    return _issue(installation, name, days)


def renew(installation: Installation, name: str, days: int) -> Path:
    """The old certificate goes on working, so the edge may be restarted at leisure."""
    _held_by(installation, name)
    return _issue(installation, name, days)


def revoke(installation: Installation, name: str, *, keep_newest: bool) -> int:
    certificates = _held_by(installation, name)
    if keep_newest:
        newest = x509.load_pem_x509_certificate((_bundle(installation, name) / "cert.pem").read_bytes())
        certificates = [certificate for certificate in certificates if certificate != newest]
    for certificate in certificates:
        installation.authority.revoke(certificate)
    installation.publish_revocations()
    return len(certificates)


def enrol_simulated_plant(installation: Installation) -> None:
    """For the compose file's optional edge. Its machines stand at a site of their own, `demo`."""
    from rotorwatch.simulation.demo_plant import DEMO_FAULTS, DEMO_PLANT

    if installation.is_due("simulated"):
        installation.share_credentials("simulated", installation.authority.issue(SIMULATED_EDGE))
    config = _config(SIMULATED_EDGE, "UTC", "mqtts://broker:8883") | {
        "reporting": {"summary_interval_s": 10},
        "commissioning": {"records": 30, "duration_s": 30},
        "sources": [{"type": "simulator", "backdate_s": 40, "faults": DEMO_FAULTS}],
        "plant": DEMO_PLANT,
    }
    config = TypeAdapter(dict[str, Any]).dump_python(config, mode="json", exclude_defaults=True)
    installation.share("simulated/edge.yaml", yaml.safe_dump(config, sort_keys=False).encode())


def _config(name: str, time_zone: str, broker_url: str) -> dict[str, object]:
    broker = {"url": broker_url, **_CREDENTIALS}
    return {"name": name, "time_zone": time_zone, "data_dir": DATA_DIR, "broker": broker}


def _bundle(installation: Installation, name: str) -> Path:
    try:
        return installation.folder / "edges" / TypeAdapter(EdgeName).validate_python(name)
    except ValidationError as error:
        raise InputError(f"{name!r:.80}: an edge's name is up to 63 letters, digits, _, . and -") from error


def _held_by(installation: Installation, name: str) -> list[x509.Certificate]:
    if held := [
        certificate for certificate in edge_certificates(installation) if holder(certificate) == name
    ]:
        return held
    raise InputError(f"no edge named {name!r:.80} is enrolled; `rotorwatch deploy edges` lists them")


def _issue(installation: Installation, name: str, days: int) -> Path:
    bundle, credentials = _bundle(installation, name), installation.authority.issue(name, days=days)
    write_file(bundle / "ca.pem", installation.authority.pem, 0o644)
    write_file(bundle / "key.pem", credentials.key)
    write_file(bundle / "cert.pem", credentials.certificate, 0o644)
    return bundle
