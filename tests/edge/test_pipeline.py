import shutil
from dataclasses import replace

import numpy as np
import pytest

from rotorwatch.errors import InputError
from rotorwatch.formats.reading import read_captures
from rotorwatch.monitor.models.network import SHIPPED
from rotorwatch.signals.waveform import Capture, ChannelStatus
from rotorwatch_edge.host import storage
from tests.edge.agent_rig import PipelineRig
from tests.edge.examples import MACHINE, at


def counted(rig, point="X"):
    return sum(
        r.count for report in rig.messages("change", "summary") for r in report.readings if r.point == point
    )


def recordings_of(rig):
    return sorted((rig.config.data_dir / "recordings").glob("*/*.rwc"))


def test_at_any_crash_the_stored_marks_tell_exactly_which_records_were_counted(tmp_path):
    rig = PipelineRig(tmp_path)
    captures = rig.captures(45) + rig.captures(25, "oil_whirl") + rig.captures(30)
    for crash_at in (3, 17, 49, 52, 83, 100):
        for index in range(int(rig.outbox.marks("simulator").get("done", 0)), crash_at):
            rig.feed([captures[index]], {"done": str(index + 1)})
        if crash_at == 100:
            rig.pipeline.step([], final=True)
        rig.restart()
        assert counted(rig) == int(rig.outbox.marks("simulator")["done"])
    assert counted(rig) == 100


def test_verdicts_do_not_depend_on_how_captures_fall_into_batches(tmp_path):
    outcomes = []
    for size in (1, 70):
        (tmp_path / str(size)).mkdir()
        rig = PipelineRig(tmp_path / str(size))
        captures = rig.captures(40) + rig.captures(30, "imbalance")
        for start in range(0, 70, size):
            rig.feed(captures[start : start + size])
        changes = rig.messages("change")
        outcomes.append([(c.measured_at, r.point, r.faults[0].type) for c in changes for r in c.readings])
    assert outcomes[0] == outcomes[1]
    assert {fault for *_, fault in outcomes[0]} == {"imbalance"}


def test_a_capture_that_cannot_be_diagnosed_costs_only_itself(tmp_path):
    rig = PipelineRig(tmp_path)
    captures = rig.captures(9)
    captures[4].waveforms[0].samples = None
    rig.feed(captures)
    rig.pipeline.step([], final=True)
    assert (counted(rig), rig.pipeline.diagnosis.failed_captures) == (8, 1)
    assert "could not be diagnosed" in rig.notices.current()[0]


def test_axial_points_with_only_a_status_are_reported_beside_the_waveforms(tmp_path):
    thrust = {"name": "Z", "role": "axial", "limits": {"alert": 400, "danger": 600}}
    rig = PipelineRig(tmp_path, plant={"machines": [{**MACHINE, "points": [*MACHINE["points"], thrust]}]})
    captures = rig.captures(3)
    captures[1].status = {"Z": ChannelStatus()}
    alone = [Capture("K-1", (), at(3), {"Z": ChannelStatus(position_um=-650.0)}) for _ in range(9)]
    rig.feed(captures + alone)
    rig.pipeline.step([], final=True)
    assert (counted(rig), counted(rig, "Z")) == (3, 11)
    verdict = rig.verdict("Z")
    assert (verdict.faults[0].type, verdict.faults[0].grade, verdict.position) == ("axial_shift", 4, -650)


def test_waveforms_from_before_and_after_a_change_are_kept_in_a_file_that_diagnose_reads(tmp_path):
    rig = PipelineRig(tmp_path, recorder={"before": 10, "after": 12})
    captures = rig.captures(40) + rig.captures(40, "oil_whirl")
    rig.feed(captures)
    path, changed_at = recordings_of(rig)[0], rig.messages("change")[0].measured_at
    index = [capture.measured_at for capture in captures].index(changed_at)
    kept = list(read_captures(path))
    assert "oil_whirl" in path.name
    assert [c.measured_at for c in kept] == [c.measured_at for c in captures[index - 9 : index + 13]]
    assert np.array_equal(kept[-1].waveforms[1].samples, captures[index + 12].waveforms[1].samples)


def test_the_oldest_recordings_give_way_to_the_quota_and_all_to_a_full_disk(tmp_path, monkeypatch):
    rig = PipelineRig(tmp_path, recorder={"before": 2, "after": 1, "max_mb": 0.06})
    for _ in range(3):
        rig.run(12, "oil_whirl")
        rig.run(40)
        rig.restart()
    assert len(rig.messages("change")) >= 6
    assert 0 < sum(path.stat().st_size for path in recordings_of(rig)) <= 60_000
    assert rig.messages("change")[-1].id.hex[:8] in recordings_of(rig)[-1].name
    monkeypatch.setattr(storage.shutil, "disk_usage", lambda path: type("Usage", (), {"free": 6e7}))
    rig.pipeline.tend()
    rig.run(12, "oil_whirl")
    assert recordings_of(rig) == []
    assert rig.messages("change")[-1].readings[0].state == "fault"


def test_a_model_file_that_the_config_names_is_used_and_named_in_every_reading(tmp_path):
    shipped = PipelineRig(tmp_path).pipeline.diagnosis.monitor.model
    own = shutil.copy(SHIPPED / "rotor.onnx", tmp_path / "own.onnx")
    with own.open("ab") as file:
        file.write(b"\x32\x03own")  # the ONNX field doc_string
    rig = PipelineRig(tmp_path, models={"rotor": own})
    rig.run(1)
    assert rig.notices.current() == []
    assert shipped != rig.verdict().model == rig.pipeline.diagnosis.monitor.model


def test_a_corrupt_model_gives_way_to_the_shipped_one_and_a_missing_one_is_refused(tmp_path):
    (tmp_path / "own.onnx").write_bytes((SHIPPED / "rotor.onnx").read_bytes()[:1000])
    rig = PipelineRig(tmp_path, models={"rotor": tmp_path / "own.onnx"})
    rig.run(9, "oil_whirl")
    assert rig.verdict().faults[0].type == "oil_whirl"
    assert "own.onnx: not a usable ONNX model. The shipped models are used" in rig.notices.current()[0]
    with pytest.raises(InputError, match=r"typo\.onnx"):
        rig.restart(models={"rotor": tmp_path / "typo.onnx"})


def test_a_dead_probe_is_a_bad_signal_and_never_healthy(tmp_path):
    rig = PipelineRig(tmp_path)
    captures = rig.captures(3)
    for capture in captures:
        capture.waveforms[0] = replace(capture.waveforms[0], samples=np.full(1024, np.nan, np.float32))
    rig.feed(captures)
    (point,) = rig.messages("change")[0].readings
    assert (point.point, point.state, point.reason, point.ne107) == (
        "X",
        "bad_signal",
        "not_finite",
        "failure",
    )
    assert rig.verdict("Y").state == "healthy"
