"""Encrypting routes' secrets with a key that is in neither the database nor a backup."""

import hashlib
import secrets
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from filelock import FileLock

from rotorwatch.operation.durable import write_whole
from rotorwatch_cloud.refusals import Refused
from rotorwatch_cloud.settings import Settings

ENCRYPTED = "encrypted:"
"""Version 0.1.0 stored URLs as they were typed, and none starts so."""


class WrongKey(Exception):
    pass


class Keys:
    """The first key encrypts, and any decrypts.

    Only SQLite gets a key file of its own. Beside Postgres, replicas would each make another, and a container
    would lose it.
    """

    def __init__(self, settings: Settings) -> None:
        self._given = (settings.secret_key or "").strip()
        self._file = None if settings.database_url else settings.data_dir / "secret.key"

    @property
    def can_encrypt(self) -> bool:
        return bool(self._given or self._file)

    def _ciphers(self) -> list[Fernet]:
        own = self._file.read_text().split() if self._file and self._file.exists() else []
        keys = filter(None, [*self._given.split(","), *own])
        return [Fernet(urlsafe_b64encode(hashlib.sha256(key.encode()).digest())) for key in keys]

    def encrypt(self, text: str) -> str:
        if not self.can_encrypt:
            raise Refused(
                "addresses are stored encrypted: first give the api and notifications services one "
                "ROTORWATCH_SECRET_KEY, such as from `openssl rand -hex 32`"
            )
        if self._file and not self._ciphers():
            with FileLock(self._file.with_suffix(".lock")):
                if not self._ciphers():
                    write_whole(self._file, f"{secrets.token_hex(32)}\n".encode(), 0o600)
        return ENCRYPTED + self._ciphers()[0].encrypt(text.encode()).decode()

    def decrypt(self, stored: str) -> str:
        return _decrypt(self._ciphers(), stored) if stored.startswith(ENCRYPTED) else stored

    def opens(self, stored: str) -> bool:
        return not stored.startswith(ENCRYPTED) or _opens(self._ciphers(), stored)

    def renewed(self, stored: str | None) -> str | None:
        """Under the first key. What is already so, or cannot be put so, is returned as it is."""
        if stored is None or _opens(self._ciphers()[:1], stored):
            return stored
        return self.encrypt(self.decrypt(stored)) if self.can_encrypt and self.opens(stored) else stored


def _decrypt(ciphers: list[Fernet], stored: str) -> str:
    try:
        return MultiFernet(ciphers).decrypt(stored.removeprefix(ENCRYPTED)).decode()
    except (InvalidToken, ValueError) as error:  # ValueError: there is no key at all
        raise WrongKey from error


def _opens(ciphers: list[Fernet], stored: str) -> bool:
    try:
        _decrypt(ciphers, stored)
    except WrongKey:
        return False
    return True
