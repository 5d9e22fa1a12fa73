"""Plots as the API gives them."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field

from rotorwatch.plots.figures import Chart
from rotorwatch.signals.units import Unit

ShownUnit = Annotated[Unit | None, Query(description="Holds for a point of its quantity. Default: its own.")]


class Plot(BaseModel):
    kind: str = Field(examples=["spectrum"])
    title: str
    note: str
    figure: dict[str, Any] = Field(description="Plotly's `data` and `layout`.")


def plots_of(charts: dict[str, Chart]) -> list[Plot]:
    return [Plot(kind=kind, **chart._asdict()) for kind, chart in charts.items()]
