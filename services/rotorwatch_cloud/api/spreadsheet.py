"""Lists as CSV that a spreadsheet opens safely."""

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce
from itertools import chain
from typing import Any

from fastapi.responses import StreamingResponse


class CsvResponse(StreamingResponse):
    media_type = "text/csv"


def cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Numbers stay numbers."""
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, str) and unicodedata.normalize("NFKC", value).lstrip()[:1] in ("=", "+", "-", "@"):
        return f"'{value}"
    return value


def as_csv(name: str, pages: Iterator[Sequence[Any]], columns: Sequence[str]) -> CsvResponse:
    """A column is a path of attributes, such as `overall.value`."""
    paths = [column.split(".") for column in columns]

    def text(rows: Iterable[Iterable[object]]) -> str:
        buffer = io.StringIO()
        # All text is quoted, or a spreadsheet that splits at semicolons would find a formula inside it.
        csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        return buffer.getvalue()

    def value(item: object, path: list[str]) -> object:
        return cell(reduce(lambda part, step: None if part is None else getattr(part, step), path, item))

    names = ",".join(column.replace(".", "_") for column in columns)
    header = f"\ufeff{names}\r\n"  # Excel needs the mark
    started = chain([next(pages)], pages)  # so that an outage is a 503, not an empty file
    body = (text([value(item, path) for path in paths] for item in page) for page in started)
    return CsvResponse(
        chain([header], body), headers={"Content-Disposition": f'attachment; filename="{name}.csv"'}
    )
