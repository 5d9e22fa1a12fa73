"""What commit 7538f87 stored opens whole. `0.1.0.tar.xz` holds synthetic data that its code wrote.

`said.json` in it is what that code itself read back: the outbox's ids, and its answers over REST.
"""

import gzip
import json
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from rotorwatch import Monitor, Plant, Profile, read_captures
from rotorwatch_cloud.runtime.backup import load
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.settings import Settings
from tests.cloud.rig import Edge, Rig, new_token, verdict
from tests.edge.agent_rig import PipelineRig


@pytest.fixture
def said(tmp_path):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extraction_filter = lambda member, _: member  # `filter=` is newer than Debian 12's Python
        archive.extractall(tmp_path)
    return json.loads((tmp_path / "said.json").read_text())


def part_of(now, then):
    """`now` without the fields that later releases added."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: part_of(now.get(key), value) for key, value in then.items()}
    if isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        return [part_of(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_a_profile_keeps_its_id_and_names_the_fault_in_a_recording(said, tmp_path):
    profile = Profile.load(tmp_path / f"edge/data/profiles/K-1/{said['profile']}.json")
    assert (profile.id, set(profile.points)) == (said["profile"], {"X", "Y", "Z", "A"})
    (recording,) = (tmp_path / "edge/data/recordings/K-1").iterdir()
    plant = Plant(machines=[said["machine"]])
    captures = Monitor(plant, {"K-1": profile}).by_capture(read_captures(recording, plant=plant))
    assert [(reading.point, reading.basis) for reading in captures[0]] == [(p, "baseline") for p in "XYAZ"]
    assert captures[-1][0].faults[0].type == "oil_whirl"


def test_an_edge_starts_with_its_baseline_and_every_message_that_it_had_not_sent(said, tmp_path):
    edge = PipelineRig.__new__(PipelineRig)
    edge.folder, edge.second, edge.outbox, edge.overrides = tmp_path / "edge", 60, None, {}
    edge.restart(plant={"machines": [said["machine"]]})
    assert edge.baseline.profile.id == said["profile"] and edge.baseline.learner is None
    waiting = edge.messages("manifest", "change", "summary")
    assert set(said["messages"]) <= {str(message.id) for message in waiting}
    with Rig(data_dir=tmp_path / "empty") as rig:
        rig.now = said["now"]
        assert len(rig.send(*waiting).stored) == len(waiting)
        assert [alert.fault for alert in rig.alerts()] == ["oil_whirl"]


@pytest.mark.parametrize("source", ["database", "backup into sqlite", "backup into postgres"])
def test_a_cloud_answers_as_it_did_and_goes_on(said, tmp_path, source, request):
    settings = {"data_dir": tmp_path / ("cloud" if source == "database" else "restored")}
    if source.endswith("postgres"):
        settings = {"database_url": request.getfixturevalue("postgres").url}
    if source != "database":
        with closing(Cloud(Settings(**settings))) as empty, gzip.open(tmp_path / "backup.gz") as lines:
            load(empty, lines)
    with Rig(**settings) as rig:
        rig.now, rig.api = said["now"], rig.client(new_token(rig.cloud, name="reader"))
        for path, answer in said["rest"].items():
            assert part_of(rig.get(path), answer) == answer, path
        edge = Edge(machines=Plant(machines=[said["machine"]]).machines, site="plant")
        rig.now += 60
        rig.send(edge.manifest(rig.now), edge.report(rig.now, verdict("X", "oil_whirl", 4)))
        assert (rig.alerts()[0].state, rig.alerts()[0].grade) == ("unacknowledged", 4)
