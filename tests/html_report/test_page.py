import json
import re

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from rotorwatch.formats.packed import pack
from rotorwatch.html_report.page import MAX_CHARTED_POINTS
from rotorwatch.signals.waveform import Capture, Waveform
from rotorwatch.simulation.demo_plant import DEMO_PLANT
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
from tests.cli.running import runner
from tests.formats.whirling import MACHINE, whirling

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def run(monkeypatch, capfd, tmp_path):
    return runner(monkeypatch, capfd, tmp_path)


def test_a_browser_draws_every_chart_offline_and_names_stay_text(run, tmp_path, chromium_path):
    healthy = [SimulatedMachine(MACHINE, seed=5).capture(second) for second in range(15)]
    (tmp_path / "healthy.rwc").write_bytes(pack(healthy))
    (tmp_path / "fault.rwc").write_bytes(pack([*healthy[:3], whirling().capture(1)]))
    run("commission healthy.rwc --out profile --rotation ccw")
    assert run("diagnose fault.rwc missing.csv --profile profile --report rotor.html").status == 2
    motor = SimulatedMachine(
        DEMO_PLANT.machine("M-601"), seed=1, faults=[SimulatedFault(type="outer_race", size=2)]
    )
    capture = motor.capture(0)
    capture.machine = MARKUP
    (tmp_path / "motor.rwc").write_bytes(pack([capture]))
    assert run("diagnose motor.rwc --bearing 6205 --report bearing.html").status == 0

    expected = {
        "rotor": [
            "oil whirl",
            "missing.csv",
            "against the baseline",
            "Waveform",
            "Orbit",
            "Full spectrum",
            "Waterfall",
        ],
        "bearing": ["outer race", "Envelope spectrum", "BPFO", MARKUP],
    }
    with sync_playwright() as playwright:
        page, trouble = playwright.chromium.launch(executable_path=chromium_path).new_page(), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or trouble.append(request.url))
        for name, words in expected.items():
            page.goto((tmp_path / f"{name}.html").as_uri(), timeout=120_000)
            page.evaluate("dispatchEvent(new Event('beforeprint'))")
            assert (
                page.locator(".chart:has(.scatterlayer .trace)").count() == page.locator(".chart").count() > 3
            )
            text = page.inner_text("main")
            assert [word for word in words if word not in text] == []
        assert not trouble


def test_the_page_stays_small_and_a_late_fault_among_many_points_is_charted(run, tmp_path):
    calm, faulty = (
        SimulatedMachine(MACHINE, seed=5).capture(0).waveforms[0],
        whirling().capture(0).waveforms[0],
    )
    points = [
        Waveform(f"P{number}", calm.samples, "um", 6000, 32) for number in range(MAX_CHARTED_POINTS + 10)
    ]
    long = Waveform("long", np.tile(calm.samples, 500), "um", 6000, 32)
    spoilt = Waveform("spoilt", np.full(1024, np.nan, np.float32), "um", None, 32)
    captures = [Capture("K-7", [spoilt, long]), *[Capture("K-7", points[:1])] * 3000, Capture("K-7", points)]
    (tmp_path / "many.rwc").write_bytes(pack([*captures, Capture("K-7", [faulty])]))
    assert run("diagnose many.rwc --report page.html").status == 0
    page = (tmp_path / "page.html").read_text()
    assert len(page) < 7_000_000
    assert page.count('<section id="point') == MAX_CHARTED_POINTS
    assert '<a href="#point1">K-7 VT-7X</a>' in page


def figures(page):
    captions = re.findall(r"<figcaption>(.*?)</figcaption>", page)
    return dict(
        zip(captions, map(json.loads, re.findall(r'application/json">(.*?)</script>', page)), strict=True)
    )


def check_envelope(page):
    """The table's first line of evidence has its unit and band, and the chart has it as high."""
    title, order, amplitude = re.search(
        r"<td>(Envelope[^<]*?)\s*<td>([\d.]+)X<td>.*?\s*<td>([\d.]+) g<", page
    ).groups()
    marked = next(trace for trace in figures(page)[title]["data"] if trace["name"] == "evidence")
    assert marked["y"][marked["text"].index(f"{order}X")] == pytest.approx(float(amplitude), rel=0.01)


@pytest.mark.parametrize(("fault", "seed"), [("outer_race", 1), ("inner_race", 2), ("outer_race", 3)])
def test_the_table_and_the_envelope_chart_agree(run, tmp_path, fault, seed):
    faults = [SimulatedFault(type=fault, size=2)]
    capture = SimulatedMachine(DEMO_PLANT.machine("M-601"), seed=seed, faults=faults).capture(0)
    (tmp_path / "motor.rwc").write_bytes(pack([Capture("M", capture.waveforms[:1])]))
    run("diagnose motor.rwc --bearing 6205 --report page.html")
    check_envelope((tmp_path / "page.html").read_text())


def test_they_agree_on_a_real_bearing(run, tmp_path, recordings):
    (tmp_path / "130.npy").write_bytes((recordings / "cwru_drive_end/130.npy").read_bytes())
    run("diagnose 130.npy --sample-rate 12000 --rpm 1797 --unit g --bearing 6205 --report page.html")
    check_envelope((tmp_path / "page.html").read_text())


@pytest.mark.parametrize(("value", "rpm"), [(np.nan, 6000), (0, 6000), (None, 0)])
def test_a_record_that_could_not_be_judged_is_not_called_free_of_faults(run, tmp_path, value, rpm):
    samples = np.random.default_rng(0).normal(0, 0.05, 4096) if value is None else np.full(4096, value)
    spoilt = Waveform("spoilt", samples.astype(np.float32), "um", rpm, sample_rate_hz=2560)
    calm = SimulatedMachine(MACHINE, seed=5).capture(0).waveforms[0]
    for waveforms, heading in (
        ([spoilt], "1 point not judged"),
        ([spoilt, calm], "No fault found on 1 point; 1 not judged"),
    ):
        (tmp_path / "record.rwc").write_bytes(pack([Capture("K", waveforms)]))
        run("diagnose record.rwc --report page.html")
        assert re.search(r"<h1>\s*(.*)", (tmp_path / "page.html").read_text())[1].startswith(heading)


def test_a_report_does_not_overwrite_a_profile(run, tmp_path):
    (tmp_path / "calm.rwc").write_bytes(
        pack([SimulatedMachine(MACHINE, seed=5).capture(s) for s in range(4)])
    )
    run("commission calm.rwc --out profile")
    before = (tmp_path / "profile").read_bytes()
    refused = run("diagnose calm.rwc --profile profile --report ./profile")
    assert (refused.status, (tmp_path / "profile").read_bytes()) == (2, before)
    assert "does not overwrite" in refused.errors[0]
