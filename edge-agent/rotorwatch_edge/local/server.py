"""Serves the local view: its page, its JSON, metrics and health."""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, ProcessCollector

from rotorwatch.operation.server import OperationServer, Page
from rotorwatch_edge.agent import Agent
from rotorwatch_edge.local.address import note_address, port_to_take
from rotorwatch_edge.local.metrics import EdgeMetrics
from rotorwatch_edge.local.view import PointView, View, level_text, render
from rotorwatch_edge.sources import STALE_AFTER_S

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="refresh" content="5">
<meta name="viewport" content="width=device-width"><title>Rotorwatch edge</title></head>
<body><pre>{code}</pre></body></html>
"""


def look_at(agent: Agent) -> View:
    with agent.between_batches:
        points = _points(agent)
    problem = agent.uplink.client.problem
    return View(name=agent.config.name, status=agent.status(), uplink_problem=problem, points=points)


def _points(agent: Agent) -> list[PointView]:
    points, slow = [], agent.config.slow_machines()
    for machine in agent.config.plant.machines:
        for point in machine.points:
            view = PointView(machine=machine.name, point=point.name)
            if tally := agent.pipeline.shown(machine.name, point.name):
                view.verdict = tally.peek()
                view.level = level_text(tally.latest, axial=point.acts_as == "axial")
                view.measured_at = tally.latest.measured_at
                view.stale = time.monotonic() - tally.heard_s > slow.get(machine.name, STALE_AFTER_S)
            points.append(view)
    return points


def _html(view: View) -> Page:
    from rich.console import Console

    console = Console(file=io.StringIO(), record=True, width=160)
    console.print(render(view))
    return Page(
        console.export_html(code_format=_PAGE, inline_styles=True).encode(), "text/html; charset=utf-8"
    )


@contextmanager
def local_server(agent: Agent) -> Iterator[str]:
    """Serve while inside `with`, which gives the address."""
    registry = CollectorRegistry()
    registry.register(EdgeMetrics(agent))
    ProcessCollector(registry=registry)
    with OperationServer(
        agent.config.local.host,
        port_to_take(agent.config),
        healthy=lambda: agent.healthy,
        ready=lambda: agent.uplink.client.connected,
        registry=registry,
        pages={
            "/": lambda: _html(look_at(agent)),
            "/status": lambda: Page(look_at(agent).model_dump_json().encode(), "application/json"),
        },
    ) as server:
        yield note_address(agent.config, server.port)
