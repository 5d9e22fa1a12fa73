"""The web application."""

from collections.abc import Callable
from importlib.metadata import version
from threading import Event

from fastapi import FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rotorwatch_cloud.api import (
    alert_actions,
    alerts,
    baselines,
    context,
    edges,
    machines,
    notifications,
    plant_changes,
    points,
    proposals,
    readings,
    runs,
    snapshots,
    stream,
    trends,
    uploads,
    users,
)
from rotorwatch_cloud.api.login_limit import LoginLimit
from rotorwatch_cloud.api.metrics import InstallationCollector, timed
from rotorwatch_cloud.api.problems import RESPONSES, answer_with_problems
from rotorwatch_cloud.dashboard.site import add_dashboard
from rotorwatch_cloud.runtime.cloud import Cloud

PREFIX = "/api/v1"
MAX_BODY_BYTES = 64_000
_RESOURCES = (
    machines,
    plant_changes,
    points,
    trends,
    context,
    readings,
    snapshots,
    uploads,
    runs,
    alerts,
    alert_actions,
    notifications,
    edges,
    baselines,
    proposals,
    stream,
    users,
)


def create_app(cloud: Cloud, healthy: Callable[[], bool], ready: Callable[[], bool], stop: Event) -> FastAPI:
    app = FastAPI(
        title="Rotorwatch",
        summary="Machines, their health and their alerts. Times are UTC.",
        version=version("rotorwatch"),
        docs_url=None,  # both pages would load scripts from a CDN
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.cloud, app.state.stop = cloud, stop
    app.state.login_limit = LoginLimit(cloud.settings.redis_url)
    answer_with_problems(app)
    for resource in _RESOURCES:
        app.include_router(resource.router, prefix=PREFIX, responses=RESPONSES)
    add_dashboard(app)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=cloud.settings.cors_origins,
        allow_methods=("GET", "POST", "PATCH"),
        allow_headers=("Authorization", "Last-Event-ID"),
    )
    app.add_middleware(_private)
    app.add_middleware(timed)

    installation = CollectorRegistry(auto_describe=False)
    installation.register(InstallationCollector(cloud))

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(generate_latest() + generate_latest(installation), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz", include_in_schema=False)
    async def healthz() -> Response:
        return _probe(healthy())

    @app.get("/readyz", include_in_schema=False)
    def readyz() -> Response:
        return _probe(ready())

    return app


def _probe(passes: bool) -> Response:
    return Response("ok\n" if passes else "unavailable\n", 200 if passes else 503, media_type="text/plain")


def _private(app: ASGIApp) -> ASGIApp:
    """No cache may keep an answer of the API, and no browser may take one for a page."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def add_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                if scope["path"].startswith(PREFIX):
                    headers["Cache-Control"] = "no-store"
            await send(message)

        await app(scope, receive, add_headers)

    return guard
