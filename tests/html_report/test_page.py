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
