"""What all lists share: ids, times, filters and cursor paging."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

import orjson
import sqlalchemy as sql
from fastapi import Depends, Query
from pydantic import AwareDatetime, BaseModel, BeforeValidator, Field, StringConstraints, TypeAdapter

from rotorwatch.errors import InputError
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store.dialect import Selection

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)
Id = Annotated[int, Field(ge=0, lt=2**53)]
Line = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120, pattern=r"^[^\x00-\x1f]*$")
]
Time = Annotated[
    datetime,
    BeforeValidator(
        lambda time: datetime.fromtimestamp(time, UTC) if isinstance(time, float | int) else time
    ),
    Field(examples=["2026-03-14T09:26:53Z"]),
]
"""Made from the store's seconds."""

MAX_PAGE = 1000
_CURSOR = TypeAdapter(list[Annotated[float, Field(gt=-(2**53), lt=2**53)]])


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `cursor` for the next page. Null on the last.")


@dataclass
class Window:
    cursor: Annotated[str | None, Query(max_length=200)] = None
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100


@dataclass
class _Period:
    since: Annotated[AwareDatetime | None, Query(description="From this time on, with its zone.")] = None
    until: Annotated[AwareDatetime | None, Query(description="Before this time.")] = None

    def bounds(self, now: float) -> tuple[float, float]:
        """The last day, by default."""
        until = self.until.timestamp() if self.until else now
        since = self.since.timestamp() if self.since else until - 86_400.0
        if since >= until:
            raise InputError("since is not before until")
        return since, until

    def around(self, start: Any, end: Any = None) -> list[Any]:
        """Conditions for a time, or a span, that touches the period."""
        bounds = [(start if end is None else end) >= self.since.timestamp()] if self.since else []
        return bounds + ([start < self.until.timestamp()] if self.until else [])


Paging = Annotated[Window, Depends()]
Period = Annotated[_Period, Depends()]


def cursor_at(keys: Sequence[float]) -> str:
    return urlsafe_b64encode(orjson.dumps(keys)).decode().rstrip("=")


def keys_of(cursor: str) -> list[float]:
    """Raises ValueError."""
    return _CURSOR.validate_json(urlsafe_b64decode(cursor + "=="))


def equal(*pairs: tuple[Any, object]) -> list[Any]:
    """A condition for each filter that was given."""
    return [column == value for column, value in pairs if value is not None]


def columns_as(model: type[Model]) -> Callable[[Any], Model]:
    """The view of a row whose columns are named as the model's fields."""
    return lambda row: model.model_validate(dict(row._mapping))


@dataclass
class Listing(Generic[Item]):
    """A query in a total order. `keys` are numbers; a cursor is those of the last item."""

    query: Selection
    keys: Sequence[Any]
    view: Callable[[Any], Item]
    descending: bool = False

    def all(self, cloud: Cloud, *where: Any) -> list[Item]:
        with cloud.read() as db:
            return [self.view(row) for row in db.execute(self.query.where(*where)).all()]

    def page(self, cloud: Cloud, paging: Window, *where: Any) -> Page[Item]:
        query = self.query.where(*where).add_columns(*(key.label(None) for key in self.keys))
        if paging.cursor:
            keys, last = sql.tuple_(*self.keys), self._after(paging.cursor)
            # The first key is also compared alone, since an index may hold no other.
            first, bound = self.keys[0], sql.tuple_(*last)
            query = query.where(
                *((keys < bound, first <= last[0]) if self.descending else (keys > bound, first >= last[0]))
            )
        order = [key.desc() if self.descending else key for key in self.keys]
        with cloud.read() as db:
            rows = db.execute(query.order_by(*order).limit(paging.limit + 1)).all()
        cursor = None
        if len(rows) > paging.limit:
            cursor = cursor_at(rows[-2][-len(self.keys) :])
        return Page(items=[self.view(row) for row in rows[: paging.limit]], next=cursor)

    def every(self, cloud: Cloud, *where: Any) -> Iterator[list[Item]]:
        """Page after page, holding no connection in between."""
        paging = Window(limit=MAX_PAGE)
        while True:
            page = self.page(cloud, paging, *where)
            yield page.items
            if page.next is None:
                return
            paging.cursor = page.next

    def _after(self, cursor: str) -> list[Any]:
        try:
            values = keys_of(cursor)
            return [
                sql.literal(int(value), sql.BigInteger)
                if isinstance(key.type, sql.Integer)
                else sql.literal(value)
                for key, value in zip(self.keys, values, strict=True)
            ]
        except ValueError as error:
            raise InputError("cursor: not one that this list gave out") from error
