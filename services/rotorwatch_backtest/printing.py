"""A backtest's outcome on standard output."""

from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

import orjson
import typer

from rotorwatch.cli.reading_output import print_columns
from rotorwatch.verdicts.wording import figure, spoken
from rotorwatch_backtest.cloud import PastAlert
from rotorwatch_backtest.comparison import difference, matched
from rotorwatch_backtest.run import Outcome

_JSON_FIELDS = PastAlert._fields[: PastAlert._fields.index("title") + 1]


def print_json(outcomes: Mapping[str, Outcome]) -> None:
    for name, outcome in outcomes.items():
        for alert in outcome.alerts:
            fields = {key: getattr(alert, key) for key in _JSON_FIELDS}
            named = {"settings": name} if len(outcomes) > 1 else {}
            typer.echo(orjson.dumps(fields | named, option=orjson.OPT_UTC_Z))


def print_outcomes(outcomes: Mapping[str, Outcome], captures: int, zone: tzinfo) -> None:
    for name, outcome in outcomes.items():
        if len(outcomes) > 1:
            typer.echo(f"With {name}:")
        _print_table(outcome.alerts, zone)
        count = len(outcome.alerts)
        typer.echo(
            f"{count:,} alert{'s' * (count != 1)} from {captures:,} captures; {outcome.notified:,} notified."
        )
        if months := outcome.timelines.machine_months:
            typer.echo(
                f"{figure(count / months)} alerts a machine-month, over {figure(months)} machine-months."
            )
        if len(outcomes) > 1:
            typer.echo()
    if len(outcomes) > 1:
        first, second = outcomes.values()
        matches = matched(first.alerts, second.alerts)
        lines = [
            f"{next(filter(None, match)).title}: {words}"
            for match in matches
            if (words := difference(match, list(outcomes)))
        ]
        typer.echo("\n".join([f"{len(lines):,} of {len(matches):,} alerts differ.", *lines]))


def _print_table(alerts: Sequence[PastAlert], zone: tzinfo) -> None:
    def when(time: datetime | None, otherwise: str = "") -> str:
        return f"{time.astimezone(zone):%Y-%m-%d %H:%M:%S}" if time else otherwise

    rows = [
        (
            when(alert.opened_at),
            str(alert.peak_grade),
            when(alert.first_notified_at, "nobody"),
            when(alert.ended_at, "still standing"),
            alert.title + (f" ({' then '.join(map(spoken, alert.faults))})" if alert.faults[1:] else ""),
        )
        for alert in alerts
    ]
    if rows:
        print_columns((f"opened ({zone})", "peak grade", "notified", "ended", "alert"), rows)
