"""Wake-ups between services. They carry no data, and every listener also polls, so they may be lost."""

import logging
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

log = logging.getLogger(__name__)

_REDIS_CHANNEL = "rotorwatch:wake"
_REDIS_PATIENCE_S = 1.0


class Bus:
    """Within one process."""

    def __init__(self) -> None:
        self._listeners: dict[str, set[Callable[[], object]]] = defaultdict(set)

    def wake(self, channels: Iterable[str]) -> None:
        for channel in channels:
            for listener in tuple(self._listeners[channel]):
                listener()

    @contextmanager
    def listening(self, channel: str, listener: Callable[[], object]) -> Iterator[None]:
        """Calls `listener`, from any thread, at each wake-up."""
        self._listeners[channel].add(listener)
        try:
            yield
        finally:
            self._listeners[channel].discard(listener)

    def lead(self, job: str, seconds: float) -> bool:
        """Whether this replica is the one to do a job, for so long. In doubt, every one is."""
        return True

    def close(self) -> None:
        self._listeners.clear()


class RedisBus(Bus):
    """Between processes. While Redis is away, wake-ups stay inside this one."""

    def __init__(self, url: str) -> None:
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        super().__init__()
        self._redis = Redis.from_url(
            url,
            socket_timeout=_REDIS_PATIENCE_S,
            socket_connect_timeout=_REDIS_PATIENCE_S,
            health_check_interval=10,
            retry=Retry(NoBackoff(), 0),
            decode_responses=True,
        )
        self._closed, self._name = threading.Event(), uuid.uuid4().hex
        self.subscribed = False
        threading.Thread(target=self._relay, name="bus", daemon=True).start()

    def wake(self, channels: Iterable[str]) -> None:
        from redis import RedisError

        names = list(channels)
        if names and self.subscribed:
            try:
                self._redis.publish(_REDIS_CHANNEL, " ".join(names))
                return
            except RedisError:
                self.subscribed = False  # or a Redis that hangs would cost a timeout each transaction
        super().wake(names)

    def lead(self, job: str, seconds: float) -> bool:
        from redis import RedisError

        key, lease_ms = f"rotorwatch:lead:{job}", round(1000 * seconds)
        try:
            self._redis.set(key, self._name, nx=True, px=lease_ms)
            return self._redis.get(key) == self._name and bool(self._redis.pexpire(key, lease_ms))
        except RedisError:
            return True

    def _relay(self) -> None:
        from redis import RedisError

        complained = False
        while not self._closed.is_set():
            try:
                with self._redis.pubsub(ignore_subscribe_messages=True) as subscription:
                    subscription.subscribe(_REDIS_CHANNEL)
                    self._redis.ping()
                    self.subscribed, complained = True, False
                    while self.subscribed and not self._closed.is_set():
                        if message := subscription.get_message(timeout=_REDIS_PATIENCE_S):
                            with suppress(RuntimeError):  # a listener's event loop has just closed
                                super().wake(message["data"].split())
            except (RedisError, OSError) as error:
                if not complained:
                    log.warning("Redis is away, so services poll until it is back: %s", error)
                self.subscribed, complained = False, True
                self._closed.wait(_REDIS_PATIENCE_S)

    def close(self) -> None:
        self._closed.set()
        super().close()
