import numpy as np
import pytest

from rotorwatch.errors import InputError
from rotorwatch.monitor.commissioning import commission
from rotorwatch.protocol.messages import DesiredState, MachineIntent, pack
from rotorwatch.simulation.plant import Schedule
from tests.edge.agent_rig import PipelineRig
from tests.edge.examples import MACHINE, at

STOPPED, TURNING = Schedule(speed=((0, 0.0),)), Schedule(speed=((0, 0.05),))


@pytest.fixture
def rig(tmp_path):
    return PipelineRig(tmp_path)


def profiles(rig):
    return rig.messages("manifest")[-1].profiles["K-1"]


def statuses(rig):
    return [(profile.status, profile.origin) for profile in profiles(rig)]


def tell(rig, **intent):
    rig.pipeline.follow(DesiredState(machines={"K-1": MachineIntent(**intent), "elsewhere": MachineIntent()}))
    rig.pipeline.step([])


def saved_profile(rig, name="k1.json"):
    profile = commission(rig.config.plant.machines[0], rig.captures(15)).profile
    profile.save(rig.folder / name)
    return profile


def test_a_new_machine_learns_from_its_first_steady_running_and_resumes_after_a_restart(rig):
    rig.run(18)
    assert (rig.verdict().basis, rig.baseline.learner.progress) == ("learning", 0.6)
    rig.restart()
    assert rig.baseline.learner.progress == 0.6
    rig.run(14)
    assert (rig.verdict().basis, rig.baseline.learner) == ("baseline", None)
    first, second = rig.messages("manifest")
    assert first.levels["K-1"]["X"].overall is None
    assert second.levels["K-1"]["X"].overall == pytest.approx(rig.verdict().overall_mean, rel=0.1)
    rig.restart()
    rig.run(1)
    assert rig.verdict().profile == profiles(rig)[0].id
    assert rig.messages("summary")[-1].manifest == second.version == rig.messages("manifest")[-1].version


def test_absolute_rules_apply_while_learning_and_a_faulty_machine_is_not_learned_as_healthy(rig):
    rig.run(60, "oil_whirl")
    rig.pipeline.tend()
    assert (rig.verdict().faults[0].type, rig.verdict().basis) == ("oil_whirl", "learning")
    assert rig.baseline.learner.progress == 0
    assert rig.notices.current() == ["K-1: X, Y will not be learned while showing oil_whirl."]


def test_after_a_start_the_machine_warms_up_first_and_its_slow_roll_is_learned(rig):
    rig.run(3, schedule=STOPPED)
    rig.run(20, schedule=TURNING)
    rig.run(19)
    assert rig.baseline.learner.progress == 0
    rig.run(40)
    assert rig.baseline.profile.points["X"].slow_roll is not None


def test_a_dead_probe_does_not_hold_up_the_others_and_is_learned_once_mended(rig):
    captures = rig.captures(32)
    for capture in captures[4:]:
        capture.waveforms[1].samples = np.full(1024, np.nan, np.float32)
    rig.feed(captures)
    assert list(rig.baseline.profile.points) == ["X"]
    learned = rig.baseline.profile.points["X"]
    rig.run(32)
    assert rig.baseline.profile.points["X"] == learned
    assert rig.verdict("Y").basis == "baseline"


def test_a_profile_from_the_config_is_used_at_once_and_one_that_does_not_fit_is_refused(rig):
    profile = saved_profile(rig)
    rig.restart(profiles={"K-1": rig.folder / "k1.json"})
    rig.run(1)
    assert (rig.verdict().profile, rig.baseline.learner, statuses(rig)) == (
        profile.id,
        None,
        [("active", "file")],
    )
    casing = {**MACHINE, "points": [{"name": "X", "unit": "g"}], "pairs": []}
    with pytest.raises(InputError, match=r"k1\.json"):
        rig.restart(plant={"machines": [casing]}, data_dir=rig.folder / "other")


def test_a_damaged_stored_profile_is_reported_and_absolute_rules_go_on(rig):
    rig.run(32)
    (rig.config.data_dir / "profiles" / "K-1" / f"{profiles(rig)[0].id}.json").write_text("{")
    rig.restart()
    rig.run(9, "oil_whirl")
    assert "stored profile cannot be used" in rig.notices.current()[0]
    assert (rig.verdict().basis, rig.verdict().faults[0].type) == ("learning", "oil_whirl")


def test_an_overhaul_voids_references_and_its_candidate_waits_for_approval(rig):
    rig.run(32)
    (old,), date = profiles(rig), at(rig.second)
    tell(rig, overhauled_at=date)
    rig.run(19, "imbalance")
    assert rig.baseline.profile.points["X"].rotor[0].one_x is None
    assert rig.verdict().profile == profiles(rig)[0].void_as != old.id
    assert rig.baseline.learner.progress == 0

    rig.run(35, "imbalance")
    candidate = profiles(rig)[0]
    assert statuses(rig) == [("candidate", "overhaul"), ("active", "learned")]
    assert candidate.levels["X"].one_x.amplitude > 1.2 * old.levels["X"].one_x.amplitude
    assert rig.verdict().faults[0].type == "imbalance"

    manifests = len(rig.messages("manifest"))
    rig.restart()
    tell(rig, overhauled_at=date)
    assert (len(rig.messages("manifest")), rig.baseline.learner) == (manifests, None)

    tell(rig, overhauled_at=date, profile=candidate.id)
    rig.run(20, "imbalance")
    assert statuses(rig) == [("active", "overhaul"), ("past", "learned")]
    assert (rig.verdict().state, rig.verdict().profile) == ("healthy", candidate.id)
    assert rig.messages("manifest")[-1].applied["K-1"].profile == candidate.id

    tell(rig, overhauled_at=date, profile=old.id)
    rig.restart()
    assert statuses(rig) == [("past", "overhaul"), ("active", "learned")]
    assert profiles(rig)[1].void_as == rig.baseline.profile.id


def test_a_second_overhaul_replaces_the_candidate_and_a_withdrawn_one_restores_the_references(rig):
    rig.run(32)
    for _ in range(2):
        tell(rig, overhauled_at=at(rig.second))
        rig.run(54)
    assert [status for status, _ in statuses(rig)] == ["candidate", "past", "active"]
    tell(rig)
    assert [status for status, _ in statuses(rig)] == ["past", "past", "active"]
    assert rig.baseline.profile.id == profiles(rig)[2].id


def test_an_overhaul_dated_ahead_acts_when_its_time_comes(rig):
    rig.run(32)
    tell(rig, overhauled_at=at(rig.second + 5))
    assert rig.baseline.learner is None
    rig.run(6)
    rig.pipeline.tend()
    assert rig.baseline.learner.reviewed


def test_an_analysts_choice_outlasts_restarts_until_the_config_names_another_profile(rig):
    first, second = saved_profile(rig), saved_profile(rig, "newer.json")
    rig.restart(profiles={"K-1": rig.folder / "k1.json"})
    rig.restart(profiles={"K-1": rig.folder / "newer.json"})
    assert rig.baseline.profile.id == second.id
    tell(rig, profile=first.id)
    rig.restart()
    assert rig.baseline.profile.id == first.id


def test_choosing_a_profile_that_the_edge_lacks_changes_nothing_and_is_reported(rig):
    rig.run(32)
    before = rig.baseline.profile
    tell(rig, profile="../../lock")
    assert rig.baseline.profile == before
    assert "holds no profile" in rig.notices.current()[0]


def test_a_manifest_that_would_be_too_large_drops_past_levels_first(rig, monkeypatch):
    for name in "abcd":
        saved_profile(rig, name)
        rig.restart(profiles={"K-1": rig.folder / name})
    monkeypatch.setattr(
        "rotorwatch_edge.diagnosis.diagnoser.MAX_PACKET_BYTES", len(pack(rig.messages("manifest")[-1])) - 50
    )
    rig.restart()
    assert [bool(profile.levels) for profile in profiles(rig)] == [True, False, False, False]
    monkeypatch.setattr("rotorwatch_edge.diagnosis.diagnoser.MAX_PACKET_BYTES", 100)
    with pytest.raises(InputError, match="too large"):
        rig.restart()


def test_a_decision_older_than_the_last_one_undoes_nothing(rig):
    rig.run(32)
    tell(rig, overhauled_at=at(rig.second), decided_at=at(rig.second))
    rig.restart()
    tell(rig, decided_at=at(rig.second - 10))
    assert profiles(rig)[0].void_as
    tell(rig, decided_at=at(rig.second + 1))
    assert not profiles(rig)[0].void_as
