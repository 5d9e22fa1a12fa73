"""What an analyst sees in Chromium, against Postgres: plots with the right amplitudes, and trends."""

import csv
import re
import time
from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect

from rotorwatch.plant.schema import Shaft
from rotorwatch.verdicts.reading import Vector
from tests.analyst.machine import CRITICAL, RATED, RUNOUT_PP, Watched, response
from tests.cloud.dashboard.browser import (
    double_click,
    drawn,
    fill_in,
    plot_area,
    poll,
    press,
    region,
    sign_in,
    trace,
    x_range,
    zoom,
)
from tests.cloud.rig import DAY, HOUR, MINUTE, Edge, new_token, train, utc, verdict
from tests.servers.processes import wait_until

WHIRL = (0.4375, 16.0)


def test_an_alert_leads_to_its_spectrum_orbit_and_coast_down(postgres, page, site, plant, tmp_path, webhook):
    watched = Watched(plant, tmp_path, webhook, site.url).learn()
    watched.run(10, lines=[WHIRL])
    watched.pipeline.sharing.share()
    watched.sweep(RATED, 0)
    sign_in(page, site, new_token(plant.cloud, "operator"), "alerts")
    page.get_by_role("link", name="K: Oil whirl").click()
    alert, one_x = region(page, "Alert"), abs(response(RATED) + RUNOUT_PP)

    spectrum = drawn(alert, "spectrum")
    now, before = (np.array(trace(spectrum, name)["y"])[[14, 32]] for name in ("this record", "baseline"))
    assert [*now, *before] == pytest.approx([WHIRL[1], one_x, 0, one_x], abs=0.1)
    expect(spectrum).to_contain_text(re.compile("0.44X.*first critical|first critical.*0.44X"))
    forward, reverse = (
        trace(drawn(alert, "full_spectrum"), name)["y"][14] for name in ("forward", "reverse")
    )
    assert [forward, reverse] == pytest.approx([WHIRL[1], 0], abs=0.1)
    orbit = drawn(alert, "orbit")
    path, dots = (
        np.array(t["x"]) + 1j * np.array(t["y"])
        for t in (trace(orbit, n) for n in ("shaft centre", "keyphasor"))
    )
    assert np.abs(path).max() == pytest.approx((one_x + WHIRL[1]) / 2, abs=0.4)
    assert dots == pytest.approx(path[:-1:32], abs=0.01)
    bode = trace(drawn(alert, "bode"), "critical")
    assert (bode["x"], bode["y"]) == (pytest.approx([CRITICAL], abs=61), pytest.approx([50.3], abs=0.4))
    for kind in ("waveform", "waterfall", "polar", "centreline"):
        drawn(alert, kind)

    box, (_, right) = plot_area(spectrum), x_range(spectrum)
    top = spectrum.evaluate("chart => chart.layout.yaxis.range[1]")
    page.mouse.click(
        box["x"] + box["width"] * WHIRL[0] / right, box["y"] + box["height"] * (1 - WHIRL[1] / top), delay=50
    )
    expect(alert.get_by_label("Harmonics of")).to_have_value(re.compile(r"0\.43[78]"))
    alert.get_by_role("link", name="Hz", exact=True).click()
    expect(alert.get_by_label("Harmonics of")).to_have_value(re.compile(r"43\.[78]"))
    alert.get_by_label("sidebands every").fill("10")
    sidebands = (
        "chart => chart.layout.shapes.filter((s) => s.name === 'sideband').map((s) => s.x0).slice(0, 2)"
    )
    wait_until(lambda: spectrum.evaluate(sidebands) == pytest.approx([33.75, 53.75], abs=0.1))
    page.get_by_label("Displacement unit").select_option("mil")
    expect(spectrum).to_contain_text("mil pp")
    assert trace(spectrum, "this record")["y"][14] == pytest.approx(WHIRL[1] / 25.4, rel=0.01)

    alert.get_by_role("link", name="Open K").click()
    waveforms = region(page, "Waveforms")
    expect(region(page, "Trend")).to_contain_text(re.compile("Speed, rpm.*Gap, V.*Load, %"))
    expect(region(page, "1X polar plot")).to_contain_text(re.compile("Old: last measured.*Last measured"))
    press(waveforms, "Capture now")
    expect(waveforms).to_contain_text("A capture was asked for")
    watched.exchange()
    watched.run(1)
    watched.pipeline.sharing.share()
    expect(waveforms.get_by_label("Snapshot").locator(":checked")).to_contain_text("Captured on request")
    with page.expect_download() as download:
        press(waveforms, "Download")
    assert download.value.path().read_bytes().startswith(b"RWC1")


def test_an_operator_says_that_a_line_is_normal_where_the_edge_shares_nothing(
    page, site, plant, tmp_path, webhook
):
    watched = Watched(plant, tmp_path, webhook).learn()
    watched.run(16, lines=[WHIRL])
    sign_in(page, site, new_token(plant.cloud, "operator"), "alerts/1")
    expect(region(page, "Waveforms")).to_contain_text(
        "does not share waveforms. It records them in /data/recordings"
    )
    press(region(page, "Alert"), "This is normal")
    fill_in(page, "Propose", what="Only the line at 0.438X", comment="The fan next door")
    expect(region(page, "Proposal")).to_contain_text("It waits for the edge")
    watched.exchange()
    press(region(page, "Candidate baseline"), "Approve")
    fill_in(page, "Approve", comment="Seen with this one stopped")
    expect(page.get_by_label("Decisions")).to_contain_text(
        re.compile("Approved.*Proposed as normal: the line at 0.438X")
    )
    watched.exchange()
    watched.run(10, lines=[WHIRL])
    assert watched.faults() == set()


@pytest.mark.parametrize("zone", ["Europe/Berlin"])
def test_a_trend_holds_over_weeks_of_roll_ups_a_clock_change_and_a_zoom(postgres, page, site, plant):
    year = datetime.now(UTC).year - (datetime.now(UTC).month < 12)
    change = next(
        day for d in range(25, 32) if (day := datetime(year, 10, d, 1, tzinfo=UTC)).weekday() == 6
    ).timestamp()
    onset, plant.now = change + 5 * DAY + 7 * HOUR + 20 * MINUTE, time.time()
    times = sorted(
        {
            *np.arange(change - 14 * DAY, change + 10 * DAY, 2 * HOUR),
            *np.arange(change - 2 * HOUR, change + 2 * HOUR, 600),
            onset,
        }
    )
    reports = [
        plant.edge.report(
            at, verdict("P0", "rub" if at >= onset else "healthy", level=45 if at == change + 600 else None)
        )
        for at in times
    ]
    plant.send(plant.edge.status(plant.now), plant.edge.manifest(times[0]), *reports)
    sign_in(page, site, new_token(plant.cloud), "machines/1?period=1y")
    chart = drawn(page, "trend")
    assert trace(chart, "Fault diagnosed")["x"][0] == 1000 * onset
    assert sorted(set(trace(chart, "Overall, highest")["y"]) - {None}) == [20, 30, 45]

    since, until = (f"{utc(change + hours * HOUR):%FT%TZ}" for hours in (-4, 4))
    page.goto(f"{site.url}/#/machines/1?from={since}&to={until}")
    wait_until(lambda: x_range(chart)[0] == 1000 * (change - 4 * HOUR))
    zoom(chart, 0.3, 0.7)
    page.wait_for_url(re.compile("from=.*%3A"))
    page.reload()
    left, right = x_range(drawn(page, "trend"))
    assert [left / 1000, right / 1000] == pytest.approx([change - 1.6 * HOUR, change + 1.6 * HOUR], abs=120)
    levels = trace(chart, "Overall, highest")
    assert levels["x"] == sorted(levels["x"]) and len(levels["x"]) == 19
    assert levels["x"][levels["y"].index(45)] / 1000 == pytest.approx(change + 600, abs=20)
    assert [text[:5] for text in chart.evaluate("chart => chart.layout.xaxis.ticktext")][1:6] == [
        "02:00",
        "02:30",
        "02:00",
        "02:30",
        "03:00",
    ]
    with page.expect_response(re.compile("/trend")):
        poll(page)
    with page.expect_download() as download:
        press(region(page, "Trend"), "CSV")
    assert len(list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))) == 19
    assert x_range(chart) == [left, right]
    double_click(chart)
    wait_until(lambda: x_range(chart)[1] > 1000 * plant.now - 60_000)


def test_a_double_click_gives_the_present_charts_axes_and_each_point_has_its_own_speed(page, site, plant):
    machine = train()
    shafts = (Shaft(name="driver", rpm=1500), Shaft(name="pinion", driven_by="driver", ratio=4))
    points = tuple(p.model_copy(update={"shaft": shafts[i % 2].name}) for i, p in enumerate(machine.points))
    plant.edge = Edge(machines=[machine.model_copy(update={"shafts": shafts, "points": points})])
    plant.send(plant.edge.status(plant.now), plant.edge.manifest(plant.now))
    plant.run(
        3, verdict("P0", rpm=1500), verdict("P2", rpm=1500), verdict("P1", level=400, one_x=Vector(300, 10))
    )
    sign_in(page, site, new_token(plant.cloud), "machines/1?point=1")
    expect(page.locator(".heading")).to_contain_text("driver 1500 rpmpinion 6000 rpm")
    chart = drawn(page, "trend")
    page.get_by_label("Displacement unit").select_option("mil")
    page.get_by_role("link", name="P1").click()
    expect(region(page, "Trend").locator("header")).to_contain_text(re.compile("P1.*6000 rpm"))
    expect(chart).to_have_attribute("aria-label", "Trend of P1")
    wait_until(lambda: trace(chart, "Overall, highest")["y"][0] > 15)
    zoom(chart, 0, 0.5)
    expect(page.get_by_role("link", name="Undo the zoom")).to_be_visible()
    double_click(chart)
    expect(page.get_by_role("link", name="Undo the zoom")).to_have_count(0)
    assert chart.evaluate("chart => chart.layout.yaxis.range") == pytest.approx([0, 1.18 * 400 / 25.4])
