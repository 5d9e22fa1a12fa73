"""Trouble that the edge survives, kept for its status so that nobody has to read the log to know."""

import logging
import math
import time

log = logging.getLogger(__name__)

DAY_S = 86_400.0


class Notices:
    def __init__(self) -> None:
        self._notices: dict[str, tuple[str, float]] = {}

    def post(self, key: str, sentence: str, lasts_s: float | None = DAY_S) -> None:
        """Show a sentence in place of the key's last one, for a while or (None) until it is cleared."""
        if sentence not in self.current():
            log.warning(sentence)
        self._notices[key] = sentence, time.monotonic() + (math.inf if lasts_s is None else lasts_s)

    def clear(self, key: str) -> None:
        self._notices.pop(key, None)

    def current(self) -> list[str]:
        now = time.monotonic()
        return [sentence for sentence, until in list(self._notices.values()) if until > now]

    def shows(self, key: str) -> bool:
        return self._notices.get(key, ("", -math.inf))[1] > time.monotonic()
