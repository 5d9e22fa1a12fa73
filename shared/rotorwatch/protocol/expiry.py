"""When a certificate runs out."""

from datetime import datetime
from pathlib import Path

from rotorwatch.errors import InputError


def certificate_expiry(path: Path | None) -> datetime | None:
    """Of the first certificate in a PEM file, which in a chain is its owner's."""
    if path is None:
        return None
    from cryptography import x509

    try:
        return x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a PEM certificate") from error
