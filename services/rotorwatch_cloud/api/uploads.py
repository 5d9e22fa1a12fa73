"""Where edges that share snapshots send them. It takes an edge's secret, and no user's token."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from rotorwatch.protocol.snapshots import MAX_SNAPSHOT_BYTES
from rotorwatch.protocol.topics import EdgeName
from rotorwatch_cloud.api.access import Bearer, TheCloud, unauthorised
from rotorwatch_cloud.snapshots.uploads import NotItsMachine, charge, store_snapshot, uploader

router = APIRouter(max_body_size=MAX_SNAPSHOT_BYTES, include_in_schema=False)


def _admitted(request: Request, cloud: TheCloud, bearer: Bearer, edge: EdgeName) -> Any:
    """Decided before any of the body is read."""
    with cloud.read() as db:
        known = bearer and uploader(db, edge, bearer.credentials)
    if not known:
        raise unauthorised("this needs the secret that the edge's latest status vouches for")
    with cloud.write() as tx:
        fits = charge(
            tx,
            known.id,
            min(int(request.headers.get("Content-Length", MAX_SNAPSHOT_BYTES)), MAX_SNAPSHOT_BYTES),
        )
    if not fits:
        raise HTTPException(429, "this edge has uploaded all that it may this hour", {"Retry-After": "600"})
    return known


@router.put("/uploads/{edge}", status_code=204)
async def upload(request: Request, cloud: TheCloud, sender: Annotated[Any, Depends(_admitted)]) -> None:
    try:
        await run_in_threadpool(store_snapshot, cloud, sender, await request.body())
    except NotItsMachine as error:
        raise HTTPException(403, str(error)) from error
