"""What `History` has learned of each baseline over load, kept on disk so that no restart learns it anew."""

from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rotorwatch.monitor.history.course import Course
from rotorwatch.operation.durable import write_whole
from rotorwatch_edge.host.notices import Notices

SAVE_EVERY_S = 600.0
_COURSES = TypeAdapter(dict[str, Course])


class KeptCourses(dict[str, Course]):
    """In two copies, since a course that is learned again may take in a small fault."""

    def __init__(self, data_dir: Path, notices: Notices) -> None:
        super().__init__()
        self._paths = [data_dir / name for name in ("courses.json", "courses.spare.json")]
        self._notices, self._saved_s = notices, 0.0
        stored = [path for path in self._paths if path.exists()]
        for path in stored:
            try:
                self.update(_COURSES.validate_json(path.read_bytes()))
                return
            except (OSError, ValidationError):
                continue
        if stored:
            notices.post("courses", "What was learned of load is lost, and is being learned again.", 86_400)

    def save(self, now_s: float, *, final: bool = False) -> None:
        if not self or (abs(now_s - self._saved_s) < SAVE_EVERY_S and not final):
            return
        self._saved_s, content = now_s, _COURSES.dump_json(self)
        try:
            for path in self._paths:
                write_whole(path, content)
        except OSError as error:
            self._notices.post(
                "courses", f"What was learned of load is not yet saved: {error.strerror}.", SAVE_EVERY_S
            )
