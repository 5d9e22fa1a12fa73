from rotorwatch_cloud.alerts.certificates import alert_expiries, note_certificates
from tests.cloud.rig import DAY, START, utc


def test_an_edges_certificate_alerts_ever_more_urgently_until_the_edge_runs_on_a_new_one(rig):
    def after(days, expires_in_days):
        rig.now = START + days * DAY
        rig.send(rig.edge.status(rig.now, certificate_expires_at=utc(START + expires_in_days * DAY)))
        alert_expiries(rig.cloud)
        return [alert.grade for alert in rig.alerts() if alert.active]

    assert [after(days, 60) for days in (1, 16, 17, 47, 58)] == [[], [1], [1], [2], [3]]
    assert rig.alert.title == "The certificate of edge edge-1 expires on 2026-03-02"
    assert rig.pages() == ["opened", "escalated", "escalated"]
    assert after(59, 900) == []


def test_the_clouds_own_certificates_share_one_alert_that_names_the_first_to_go(lite):
    soon = {"the broker": utc(START + 10 * DAY), "the API": utc(START + 20 * DAY), "ingest": None}
    note_certificates(lite.cloud, soon)
    alert_expiries(lite.cloud)
    assert (lite.alert.subject, lite.alert.grade) == ("cloud", 2)
    assert "the broker" in lite.alert.title
    note_certificates(lite.cloud, dict.fromkeys(soon, utc(START + 900 * DAY)))
    alert_expiries(lite.cloud)
    assert not lite.alert.active
