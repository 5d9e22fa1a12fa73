"""The same reports end the same, however they arrive."""

import itertools
from operator import itemgetter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, START, Edge, train, verdict

WHAT = ["healthy"] * 6 + ["oil_whirl", "unknown", "rub", "stopped", "bad_signal"]
VERDICTS = st.tuples(st.sampled_from(WHAT), st.integers(1, 3), st.sampled_from([6000.0] * 4 + [4000.0]))
STEPS_S = st.sampled_from([0, 5, 400, 400, 3000, 5000])
SPELLS = st.tuples(
    STEPS_S, st.integers(1, 4), st.sampled_from([(0, 1), (0, 1), (0,), (1,)]), VERDICTS, VERDICTS
)
_EXAMPLES = itertools.count()


def _outcome(rig, name):
    (machine,) = rig.rows(schema.machines, schema.machines.c.name == name)
    names = {int(key): point["name"] for key, point in machine.layout["points"].items()}

    def own(table):
        return rig.rows(table, table.c.machine_id == machine.id)

    health = own(schema.health)[0].body
    alerts = [alert for alert in own(schema.alerts) if alert.condition == "fault"]
    peak = max((event.peak_grade for event in own(schema.events)), default=0)
    assert max((alert.peak_grade for alert in alerts), default=0) >= peak
    for alert in (alert for alert in alerts if alert.active):
        assert alert.detail["diagnosis"] == health["conclusion"] and alert.grade >= health["grade"]
    rolled = rig.rows(schema.rollups, schema.rollups.c.point_id.in_(names))
    return {
        "events": sorted(
            (names[e.point_id], *e[3:6], e.ended_at or 0, e.peak_grade) for e in own(schema.events)
        ),
        # An alert's own name and grade are the worst that people were shown, which does depend on the order.
        "active": [itemgetter("fault", "grade", "also")(a.detail["diagnosis"]) for a in alerts if a.active],
        "conclusion": health["conclusion"] and health["conclusion"]["summary"],
        "health": (health["state"], health["grade"], health["index"], health["advice"]),
        "rollups": sorted((names[r.point_id], r.at, r.readings, r.high or 0) for r in rolled),
        "readings": len(own(schema.readings)),
    }


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(spells=st.lists(SPELLS, min_size=3, max_size=12), chance=st.randoms(use_true_random=True))
def test_any_order_repetition_or_lateness_ends_in_the_same_events_and_active_faults(rig, spells, chance):
    rig.now, example, outcomes = START + 4 * DAY, next(_EXAMPLES), []
    for run, name in enumerate((f"tidy-{example}", f"wild-{example}")):
        edge, at, messages = Edge(name, [train(name, points=2)]), START, []
        for step_s, repeats, speaking, *points in spells:
            verdicts = [
                verdict(f"P{i}", what, grade, rpm=rpm, confidence=0.6)
                for i, (what, grade, rpm) in enumerate(points)
                if i in speaking
            ]
            for _ in range(repeats):
                at += step_s
                report = edge.report(at, *verdicts, kind="change")
                # Reports of one instant are ordered by id, so both runs need ids in the same order.
                report.id = type(report.id)(int=(2 * example + run << 32) + len(messages))
                messages.append(report)
        messages.insert(0, edge.manifest())
        if run:
            messages += chance.choices(messages, k=4)
            chance.shuffle(messages)
        while messages:
            size = chance.randint(1, 7) if run else len(messages)
            (rig.send if chance.random() < 0.7 else rig.deliver)(*messages[:size], edge=edge)
            del messages[:size]
        rig.settle()
        outcomes.append(_outcome(rig, name))
    assert outcomes[0] == outcomes[1]
