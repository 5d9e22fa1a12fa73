"""Live updates by server-sent events, from a log in the database that any replica can resume."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from threading import Event
from typing import Annotated

import sqlalchemy as sql
from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel
from sse_starlette import EventSourceResponse, ServerSentEvent

from rotorwatch_cloud.accounts import Caller, authenticate, holder, issue_token, redeem_ticket
from rotorwatch_cloud.api.access import Bearer, TheCloud, Viewer, unauthorised
from rotorwatch_cloud.api.alerts import ALERTS
from rotorwatch_cloud.api.edges import edge_listing
from rotorwatch_cloud.api.listing import Id, Time
from rotorwatch_cloud.api.machines import machine_listing
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.loops import PASS_S, POLL_S
from rotorwatch_cloud.store.dialect import UNAVAILABLE
from rotorwatch_cloud.store.schema import alerts, edges, machines, updates

router = APIRouter(tags=["stream"])

TICKET_S = 60.0
TOKEN_RECHECK_S = 5.0
HEARTBEAT_S = 15.0
UPDATES_AT_ONCE = 500


class Ticket(BaseModel):
    ticket: str
    expires_at: Time


@router.post("/stream/ticket")
def issue_ticket(cloud: TheCloud, caller: Viewer) -> Ticket:
    """For `stream?ticket=`, since a browser's EventSource cannot send a header. It opens nothing else."""
    with cloud.write() as tx:
        issued = issue_token(tx, caller.id, "stream ticket", TICKET_S, ticket_of=caller.token_id)
    return Ticket.model_validate({"ticket": issued.token, "expires_at": issued.expires_at})


def _listener(cloud: TheCloud, bearer: Bearer, ticket: str | None = None) -> Caller:
    with cloud.read() as db:
        caller = (bearer and authenticate(db, bearer.credentials, cloud.clock())) or (
            ticket and redeem_ticket(db, ticket, cloud.clock())
        )
    if not caller:
        raise unauthorised("this needs a valid bearer token or ticket")
    return caller


@router.get("/stream", response_class=EventSourceResponse, status_code=200)
async def stream(
    request: Request,
    cloud: TheCloud,
    caller: Annotated[Caller, Depends(_listener)],
    last_event_id: Annotated[Id | None, Header()] = None,
    after: Annotated[Id | None, Query(description="As `Last-Event-ID`, for a new EventSource.")] = None,
) -> EventSourceResponse:
    """Events `alert`, `machine` and `edge` carry the item as its list gives it.

    The first event is `ready`, or `reset` if what was missed is no longer known: then fetch the lists again.
    A `heartbeat` comes after 15 s without another event.
    """
    resume = after if last_event_id is None else last_event_id
    first = await run_in_threadpool(_first_event, cloud, resume)
    return EventSourceResponse(_events(cloud, caller, first, request.app.state.stop), send_timeout=30)


def _first_event(cloud: Cloud, resume: int | None) -> ServerSentEvent:
    with cloud.read() as db:
        newest = db.scalar(sql.select(sql.func.max(updates.c.id))) or 0
        oldest = db.scalar(sql.select(sql.func.min(updates.c.id))) or 1
    if resume is None or oldest - 1 <= resume <= newest:
        return ServerSentEvent("{}", event="ready", id=str(newest if resume is None else resume))
    return ServerSentEvent("{}", event="reset", id=str(newest))


async def _events(
    cloud: Cloud, caller: Caller, first: ServerSentEvent, stop: Event
) -> AsyncIterator[ServerSentEvent]:
    yield first
    woken, loop = asyncio.Event(), asyncio.get_running_loop()
    last_id, checked_at, spoke_at = int(first.id or 0), time.monotonic(), time.monotonic()
    with cloud.bus.listening("updates", lambda: loop.call_soon_threadsafe(woken.set)), suppress(*UNAVAILABLE):
        while not stop.is_set():
            woken.clear()
            if time.monotonic() - checked_at > TOKEN_RECHECK_S:
                if not await run_in_threadpool(_still_allowed, cloud, caller):
                    return
                checked_at = time.monotonic()
            last_id, events = await run_in_threadpool(_events_after, cloud, last_id)
            if not events and time.monotonic() - spoke_at > HEARTBEAT_S:
                events = [ServerSentEvent("{}", event="heartbeat")]
            for event in events:
                spoke_at = time.monotonic()
                yield event
            if events:
                await asyncio.sleep(PASS_S)
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), POLL_S)


def _still_allowed(cloud: Cloud, caller: Caller) -> bool:
    with cloud.read() as db:
        return holder(db, caller.token_id, cloud.clock()) is not None


def _events_after(cloud: Cloud, last_id: int) -> tuple[int, list[ServerSentEvent]]:
    with cloud.read() as db:
        rows = db.execute(
            sql.select(updates).where(updates.c.id > last_id).order_by(updates.c.id).limit(UPDATES_AT_ONCE)
        ).all()
    newest = {(row.kind, row.item_id): row.id for row in rows}
    events: dict[int, ServerSentEvent] = {}
    for kind in {kind for kind, _ in newest}:
        table = {"alert": alerts, "machine": machines, "edge": edges}[kind]
        listing = (
            ALERTS
            if kind == "alert"
            else machine_listing(cloud.clock())
            if kind == "machine"
            else edge_listing(cloud)
        )
        for item in listing.all(cloud, table.c.id.in_([key for of, key in newest if of == kind])):
            event_id = newest[kind, item.id]
            events[event_id] = ServerSentEvent(item.model_dump_json(), event=kind, id=str(event_id))
    return rows[-1].id if rows else last_id, [events[key] for key in sorted(events)]
