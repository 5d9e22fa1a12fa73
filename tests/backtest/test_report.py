import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from rotorwatch.formats.packed import pack
from rotorwatch_backtest.report import stretches
from rotorwatch_backtest.timeline import MAX_STEPS, MachineTimeline, Step
from tests.backtest.history import PLANT, captures
from tests.cli.running import runner
from tests.cloud.rig import DAY, HOUR, START
from tests.promises.works import compressor

IDLE = "<img src=x> spare"


@pytest.fixture
def backtest(monkeypatch, capfd, tmp_path):
    run = runner(monkeypatch, capfd, tmp_path)
    Path("plant.yaml").write_text(json.dumps({"machines": [*PLANT["machines"], compressor(IDLE)]}))
    Path("day.rwc").write_bytes(pack(captures()))
    return lambda options: run(f"backtest day.rwc --plant plant.yaml {options}")


def test_the_page_shows_rates_timelines_evidence_and_what_other_settings_change(backtest, chromium_path):
    Path("slow.yaml").write_text("reporting: {smoothing_window: 29}")
    outcome = backtest("--report out.html --compare slow.yaml")
    assert "K: Oil whirl" in outcome.out and "with slow.yaml: opened 3 min later" in outcome.out
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium_path).new_page()
        page.goto(Path("out.html").absolute().as_uri())
        cells = page.locator("#rates tr").nth(1).locator("td").all_inner_texts()
        months = 2 * (8 * HOUR - 60) / (365.25 * DAY / 12)
        assert [cells[0], cells[1], cells[3]] == ["the defaults", "2 of 3", "3"]
        assert [float(cells[2]), float(cells[4])] == pytest.approx([months, 3 / months], rel=0.005)
        assert "opened 3 min later" in page.locator("#differences").inner_text()
        k, _, idle = page.locator("section").all()
        chart = k.locator("svg").first
        bands = [rect.get_attribute("class") for rect in chart.locator("> rect").all()]
        assert (bands[:2], bands[-2:]) == (["no_baseline", "healthy"], ["grade4", "stopped"])
        chart.locator("a").click()
        evidence = page.locator("article:target").inner_text()
        assert "Oil whirl" in evidence and "0.44X" in evidence and "still standing" in evidence
        assert IDLE in idle.inner_text() and "not checked" in idle.inner_text()
        assert page.locator("img").count() == 0


def test_another_plant_and_route_are_compared_in_json(backtest):
    Path("only_k.yaml").write_text(json.dumps({"plant": {"machines": [compressor("K")]}, "min_grade": 4}))
    lines = backtest("--json --compare only_k.yaml").lines
    assert [line["settings"] for line in lines] == ["the defaults"] * 3 + ["only_k.yaml"]
    assert (lines[-1]["machine"], lines[-1]["first_notified_at"][11:16]) == ("K", "05:00")


def test_a_model_that_cannot_be_used_is_an_error_and_a_page_replaces_no_other_file(backtest):
    Path("mine.onnx").write_text("not a model")
    Path("mine.yaml").write_text("models: {rotor: mine.onnx}")
    outcome = backtest("--settings mine.yaml")
    assert (outcome.status, outcome.out, "mine.onnx" in outcome.errors[0]) == (2, "", True)
    assert backtest("--report plant.yaml").status == 2


@given(st.sampled_from([60, HOUR, DAY, 7 * DAY]), st.integers(5, 600), st.data())
def test_a_timeline_is_bounded_keeps_its_worst_moment_and_leaves_gaps_out(interval_s, count, data):
    worst, line = data.draw(st.integers(0, count - 1)), MachineTimeline()
    for index in range(2 * count):
        line.add(
            START + index * interval_s + 100 * DAY * (index >= count),
            Step(8, 2.0) if index == worst else Step(2, 0.5),
        )
    assert len(line.steps) <= MAX_STEPS + 1
    assert line.watched_s == (2 * count - 2 - (interval_s > DAY)) * interval_s
    (peak,) = [part for part in stretches(line) if part.state == "grade4"]
    assert (peak.start_s <= START + worst * interval_s < peak.end_s, peak.share) == (True, 2.0)
