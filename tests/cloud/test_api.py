import csv
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from rotorwatch_cloud.store import schema
from tests.cloud.rig import DAY, HOUR, MINUTE, START, Edge, Rig, new_token, train, utc, verdict

FORMULA = "=cmd|' /C calc'!A0"


def _in_pages(rig, path, **params):
    page = rig.get(path, limit=2, **params)
    items = page["items"]
    while page["next"]:
        page = rig.get(path, limit=2, cursor=page["next"], **params)
        items += page["items"]
    return items


def _csv(rig, path):
    response = rig.api.get(path)
    assert response.headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


@pytest.fixture
def fleet(rig):
    """Machines K-1 (never heard), and A to E at another site."""
    edge = Edge("edge-2", [train(name) for name in "ABCDE"], site="harbour")
    both = verdict("P0", "rub", faults=verdict("P0", "rub").faults + verdict("P0", "imbalance").faults)
    said = {
        "A": verdict(),
        "B": both,
        "C": verdict("P0", "surge", 4),
        "D": verdict(level=30),
        "E": verdict("P1", "rub", 1),
    }
    rig.send(edge.manifest(), *(edge.report(START, said[name], machine=name) for name in said), edge=edge)
    return rig


def test_machines_come_worst_first_and_can_be_filtered(fleet):
    def names(**params):
        return [machine["name"] for machine in fleet.items("machines", **params)]

    assert names() == ["C", "B", "E", "K-1", "D", "A"]
    assert names(min_grade=2) == ["C", "B"]
    assert names(state="healthy") == ["D", "A"]
    assert names(site_id=1) == names(search="k-") == names(state="stale") == ["K-1"]
    assert names(search="%") == []
    overview = fleet.get("overview")
    assert overview["machines_by_state"] == {"fault": 3, "healthy": 2, "stale": 1}
    assert (overview["alerts_by_state"], overview["worst"][0]["open_alerts"]) == ({"unacknowledged": 3}, 1)


def test_paging_gives_every_item_once_in_order(fleet):
    lists = [(path, {}) for path in ("machines", "points", "readings", "events", "alerts")]
    for path, params in [*lists, ("alerts", {"order": "priority"}), ("machines", {"order": "id"})]:
        whole = fleet.items(path, **params)
        assert len(whole) > 2
        assert _in_pages(fleet, path, **params) == whole, path


def test_a_point_comes_with_its_limits_baseline_vectors_and_evidence(fleet):
    (machine,) = fleet.items("machines", name="C")
    assert [casing["name"] for casing in fleet.get(f"machines/{machine['id']}")["casings"]] == [
        "turbine",
        "compressor",
    ]
    point = fleet.items("points", machine_id=machine["id"])[0]
    assert (point["limits"]["alert"], point["levels"]["overall"], point["detector"]) == (50, 20, "pp")
    assert (point["state"], point["grade"], point["faults"][0]["evidence"][0]["order"]) == ("fault", 4, 0.44)
    assert point["latest"]["one_x"] == {"amplitude": 15, "phase_deg": 40}
    assert point["latest"]["measured_at"] == "2026-01-01T00:00:00Z"


@pytest.mark.parametrize(("days", "buckets"), [(1, 10), (5, 7), (5, 2000)])
def test_a_downsampled_trend_hides_no_peak_and_counts_each_reading_once(rig, days, buckets):
    levels = {100: 66.0, 101: 3.0, 239: 55.0}
    rig.now, step_s = START + days * DAY, days * 6 * MINUTE
    rig.send(
        *(
            rig.edge.report(START + i * step_s, verdict(level=levels.get(i)), kind="change")
            for i in range(240)
        )
    )
    trend = rig.items("points/1/trend", since=utc(START).isoformat(), buckets=buckets)
    assert len(trend) <= buckets + 1
    assert (max(b["high"] for b in trend), min(b["low"] for b in trend), trend[-1]["high"]) == (66, 3, 55)
    assert sum(bucket["readings"] for bucket in trend) == 240
    assert sum(b["mean"] * b["readings"] for b in trend) == pytest.approx(237 * 20 + sum(levels.values()))


def test_readings_can_be_limited_to_a_period_in_any_zone(lite):
    lite.run(180, step=60)
    found = lite.items(
        "readings", point_id=1, since="2026-01-01T04:00:00+02:00", until=utc(START + 3 * HOUR).isoformat()
    )
    assert [reading["measured_at"] for reading in found] == ["2026-01-01T02:00:00Z"]


def test_errors_are_problem_json(lite):
    for path, status in [
        ("alerts/9", 404),
        ("nowhere", 404),
        ("alerts?cursor=x", 422),
        ("readings?since=2026-01-01T00:00", 422),
    ]:
        response = lite.api.get(path)
        assert (response.status_code, response.json()["status"]) == (status, status)
        assert response.headers["content-type"] == "application/problem+json"
    assert lite.client().post("login", json={"name": "x" * 100_000}).status_code == 413


def test_a_database_outage_is_a_503_and_passes(postgres):
    with Rig(database_url=postgres.url) as rig:
        rig.get("machines")
        postgres.kill()
        statuses = [
            rig.api.get(path).status_code
            for path in ("machines", "http://testserver/readyz", "http://testserver/healthz")
        ]
        assert statuses == [503, 503, 200]
        postgres.start()
        rig.get("machines")


def test_only_configured_origins_may_call_from_a_browser(tmp_path):
    with Rig(data_dir=tmp_path, cors_origins="https://plant.example/, https://other.example") as rig:
        for origin, allowed in (("https://plant.example", True), ("https://stranger.example", False)):
            headers = rig.api.get("machines", headers={"Origin": origin}).headers
            assert ("access-control-allow-origin" in headers) == allowed


def test_a_formula_in_a_name_or_a_comment_stays_text_in_csv(lite):
    lite.edge = Edge("edge-2", [train(FORMULA)])
    lite.send(lite.edge.manifest())
    lite.run(1, verdict("P0", "rub", position=-3.0))
    for text in (FORMULA, "+1", "-1", "@SUM(A1)", "\uff1d1+1", 'a";=1', "<b>x</b>"):
        lite.act("comment", comment=text)
    lite.act("close", finding="confirmed")

    comments = [row["comment"] for row in _csv(lite, "audit.csv") if row["comment"]]
    assert comments == [f"'{FORMULA}", "'+1", "'-1", "'@SUM(A1)", "'\uff1d1+1", 'a";=1', "<b>x</b>"]
    (alert,), (label,), reading = (
        _csv(lite, "alerts.csv"),
        _csv(lite, "findings/labels.csv"),
        _csv(lite, "readings.csv")[-1],
    )
    assert alert["machine"] == label["alert_machine"] == reading["machine"] == f"'{FORMULA}"
    assert (alert["title"][0], reading["position"]) == ("'", "-3.0")
    assert lite.get("alerts/1")["machine"] == FORMULA


def test_findings_add_up_to_a_precision_and_to_labels(fleet):
    by_machine = {alert["machine"]: alert["id"] for alert in fleet.items("alerts")}
    assert (
        fleet.api.post(f"alerts/{by_machine['B']}/close", json={"finding": "wrong_type"}).status_code == 422
    )
    fleet.act("close", by_machine["B"], finding="wrong_type", actual_fault="looseness")
    fleet.act("close", by_machine["C"], finding="false_alarm")
    fleet.act("close", by_machine["E"], finding="confirmed")
    assert {row["fault"]: row["precision"] for row in fleet.items("findings/precision")} == {
        "rub": 0.5,
        "surge": 0,
    }
    labels = {
        (row["alert_machine"], row["point"], row["label"]) for row in _csv(fleet, "findings/labels.csv")
    }
    assert labels == {("B", "P0", "looseness"), ("C", "P0", "healthy"), ("E", "P1", "rub")}


def test_two_people_acting_at_once_lose_neither_action_silently(rig):
    rig.run(1, verdict("P0", "rub"))
    people = [rig.client(new_token(rig.cloud, "operator", name)) for name in ("day", "night")]

    def together(*actions):
        with ThreadPoolExecutor() as pool:
            posts = [
                pool.submit(one.post, f"alerts/1/{path}", json=body)
                for one, (path, body) in zip(people, actions, strict=True)
            ]
        return sorted(post.result().status_code for post in posts)

    assert together(("acknowledge", {}), ("assign", {"assignee": "Night"})) == [200, 200]
    assert (rig.alert.state, rig.alert.assignee) == ("acknowledged", "night")
    for turn in range(8):
        assert together(*[("comment", {"comment": f"{turn}{who}"}) for who in "ab"]) == [200, 200]
    seen = {"version": rig.alert.version}
    assert together(("assign", {"assignee": "day", **seen}), ("shelve", seen)) == [200, 409]
    assert together(("close", {"finding": "confirmed"}), ("close", {"finding": "false_alarm"})) == [200, 409]

    trail = rig.items("alerts/1/audit")
    assert len(trail) == rig.alert.version == 1 + 2 + 16 + 1 + 1
    assert {entry["actor"] for entry in trail} == {None, "day", "night"}
    assert rig.rows(schema.audit)[-1].detail["finding"] == rig.alert.finding
