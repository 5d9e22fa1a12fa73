"""A limit on guessing passwords, shared through Redis and kept in each process while Redis is away."""

import hashlib
from contextlib import suppress

from fastapi import HTTPException
from limits import parse
from limits.errors import StorageError
from limits.storage import MemoryStorage, RedisStorage, Storage
from limits.strategies import MovingWindowRateLimiter

PER_USER_AND_ADDRESS = parse("5 per 5 minutes")
PER_ADDRESS = parse("100 per 5 minutes")
PER_USER = parse("100 per hour")
"""More than one address can use up, so that one stranger cannot lock someone out."""


class LoginLimit:
    def __init__(self, redis_url: str | None) -> None:
        storages: list[Storage] = [MemoryStorage()]
        if redis_url:
            url = redis_url.replace("unix://", "redis+unix://", 1)
            storages.append(
                RedisStorage(url, wrap_exceptions=True, socket_timeout=1, socket_connect_timeout=1)
            )
        self._limiters = [MovingWindowRateLimiter(storage) for storage in storages]

    def attempt(self, name: str, address: str) -> None:
        """Counted before the password is checked, so that guesses sent together gain nothing."""
        user = _key(name)
        for limiter in self._limiters:
            for limit, key in (
                (PER_USER_AND_ADDRESS, (user, address)),
                (PER_ADDRESS, (address,)),
                (PER_USER, (user,)),
            ):
                with suppress(StorageError):
                    if not limiter.hit(limit, *key):
                        raise HTTPException(
                            429, "too many attempts to sign in", {"Retry-After": str(limit.get_expiry())}
                        )

    def succeeded(self, name: str, address: str) -> None:
        for limiter in self._limiters:
            with suppress(StorageError):
                limiter.clear(PER_USER_AND_ADDRESS, _key(name), address)


def _key(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]
