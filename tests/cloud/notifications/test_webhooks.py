"""The signed webhook, Teams and Slack, against servers that stand in for them."""

import json

import pytest
from apprise.plugins.slack import NotifySlack
from standardwebhooks import Webhook, WebhookVerificationError

from rotorwatch_cloud.notifications.delivery import service_name
from rotorwatch_cloud.notifications.tables import notifications
from tests.cloud.notifications.steps import add_route, change_route, error_of_a_test, notify, replica
from tests.cloud.rig import HOUR, MINUTE, Edge, Rig, train, verdict
from tests.servers.processes import free_port, wait_until

WHIRL = verdict("P1", "oil_whirl", 3, level=56.0)
SLACK = "https://hooks.slack.com/services/T0000/B0000/abcDEF123"
NAME = "K_1 <!channel> <at>all</at> [x](y)"
LINK = "https://watch.example.com/#/alerts/1"


def test_a_receiver_verifies_the_signature_and_reads_the_diagnosis_as_fields(rig, https_webhook):
    route = add_route(rig, https_webhook.plain_url())
    rig.run(1, WHIRL)
    notify(rig)
    ((raw, headers),) = https_webhook.requests
    event = Webhook(route["signing_secret"]).verify(raw, headers)
    alert = event["data"]["alert"]
    assert (event["type"], event["id"]) == ("alert.alarmed", headers["webhook-id"])
    assert (alert["site"], alert["machine"], alert["fault"], alert["grade"]) == (
        "works",
        "K-1",
        "oil_whirl",
        3,
    )
    assert alert["opened_at"] == event["timestamp"] == "2026-01-01T00:01:00Z"
    assert alert["diagnosis"]["location"]["casings"] == ["compressor"]
    lead = alert["diagnosis"]["evidence"][0]
    assert (lead["point"], lead["level"], lead["unit"], lead["danger_limit"]) == ("P1", 56, "um", 70)
    assert (lead["lines"][0]["order"], lead["lines"][0]["amplitude"]) == (0.44, 36)
    with pytest.raises(WebhookVerificationError):
        Webhook(route["signing_secret"]).verify(raw.replace(b"K-1", b"K-2"), headers)
    assert route["signing_secret"] not in rig.api.get("notification-routes").text


def test_a_retry_keeps_its_id_and_updates_follow_the_alert_to_its_close(lite, webhook):
    add_route(lite, webhook.plain_url("cmms"), "cmms", updates=True)
    add_route(lite, webhook.plain_url("grave"), "grave", updates=True, min_grade=4)
    webhook.status = 503
    lite.run(1, WHIRL)
    notify(lite)
    webhook.status = 200
    notify(lite, MINUTE)
    lite.act("comment", comment="Looking.")
    lite.act("acknowledge")
    notify(lite)
    lite.act("close", finding="confirmed", comment="Bearing changed.")
    notify(lite)
    failed, *events = (json.loads(raw) for raw, _ in webhook.requests)
    assert failed["id"] == events[0]["id"] and len({event["id"] for event in events}) == 3
    alerts = [event["data"]["alert"] for event in events]
    assert [(event["type"], alert["state"]) for event, alert in zip(events, alerts, strict=True)] == [
        ("alert.alarmed", "unacknowledged"),
        ("alert.updated", "acknowledged"),
        ("alert.updated", "closed"),
    ]
    assert len({alert["uid"] for alert in alerts}) == 1 and alerts[-1]["finding"] == "confirmed"


def test_two_installations_share_no_id(tmp_path, webhook):
    for hours in (0, 1):
        with Rig(data_dir=tmp_path / str(hours)) as rig:
            rig.now += hours * HOUR
            rig.send(rig.edge.manifest())
            add_route(rig, webhook.plain_url())
            rig.run(1, WHIRL)
            notify(rig)
    first, second = ((e["data"]["alert"]["id"], e["data"]["alert"]["uid"], e["id"]) for e in webhook.received)
    assert [a == b for a, b in zip(first, second, strict=True)] == [True, False, False]


def test_the_secret_outlives_a_change_of_address_until_it_is_replaced(lite, webhook):
    route = add_route(lite, webhook.plain_url())
    path = f"notification-routes/{route['id']}"
    assert change_route(lite, route, url=webhook.plain_url("new"))["signing_secret"] is None
    lite.api.post(f"{path}/test")
    notify(lite)
    second = lite.api.post(f"{path}/signing-secret").json()["signing_secret"]
    lite.api.post(f"{path}/test")
    notify(lite)
    for secret, request in zip((route["signing_secret"], second), webhook.requests, strict=True):
        assert Webhook(secret).verify(*request)["type"] == "test"
    assert change_route(lite, route, url=webhook.url())["service"] == "JSON"
    assert lite.api.post(f"{path}/signing-secret").status_code == 409


def test_a_webhook_that_takes_six_seconds_gets_its_alert_once(lite, https_webhook):
    https_webhook.delay_s = 6
    add_route(lite, https_webhook.url("apprise"), "apprise")
    add_route(lite, https_webhook.plain_url("signed"), "signed")
    lite.run(1, WHIRL)
    with replica(lite):
        wait_until(lambda: len(https_webhook.received) == 2)
    notify(lite, HOUR)
    assert [(row.state, row.attempts) for row in lite.rows(notifications)] == [("sent", 1)] * 2


@pytest.mark.parametrize("kind", ["url", "plain_url"])
def test_each_failure_is_given_its_cause_and_no_secret(lite, https_webhook, monkeypatch, kind):
    url, port = getattr(https_webhook, kind)(), str(https_webhook.server_port)
    assert error_of_a_test(lite, url) is None
    assert error_of_a_test(lite, url.replace(port, str(free_port()))).startswith(
        "the server refused the conn"
    )
    assert error_of_a_test(lite, url.replace("127.0.0.1", "localhost")).endswith("is for another name")
    https_webhook.status = 401
    assert error_of_a_test(lite, url) == "the server answered 401"
    monkeypatch.delenv("REQUESTS_CA_BUNDLE")
    assert error_of_a_test(lite, url).endswith("not from a trusted authority")


def test_a_redirect_is_no_delivery(lite, webhook):
    webhook.status = 301
    assert error_of_a_test(lite, webhook.plain_url()).startswith("the server answered 301, a redirect")


def test_an_https_address_is_a_signed_webhook_unless_it_is_a_known_service():
    teams = "https://prod-1.westeurope.logic.azure.com:443/workflows/ab12/triggers/manual/paths/invoke?sig=x"
    assert service_name(SLACK) == "Slack" and "Teams" in service_name(teams)
    assert service_name("HTTPS://cmms.example.com/api/work?key=a%20b") == "Signed webhook"


@pytest.fixture
def linked(tmp_path):
    """With a dashboard's address, and markup in its machine's name."""
    with Rig(data_dir=tmp_path, public_url="https://watch.example.com") as rig:
        rig.edge = Edge(machines=(train(NAME),))
        rig.send(rig.edge.manifest())
        rig.run(1, WHIRL)
        yield rig


def test_teams_gets_a_block_a_line_in_plain_text_a_preview_and_a_button(linked, https_webhook):
    add_route(linked, f"workflows://127.0.0.1:{https_webhook.server_port}/flow/signature")
    notify(linked)
    (message,) = https_webhook.received
    card = message["attachments"][0]["content"]
    lines = [run["text"] for block in card["body"] for run in block["inlines"]]
    assert message["summary"] == lines[0] and lines[0].startswith(f"Act this shift: {NAME}: Oil whirl")
    assert {"Tag: P1", "Level: 56 um pp, 80 % of its trip at 70 um"} <= set(lines)
    assert card["actions"] == [{"type": "Action.OpenUrl", "title": "Alert 1", "url": LINK}]
    assert "entities" not in card["msteams"]


@pytest.fixture
def slack(https_webhook, monkeypatch):
    monkeypatch.setattr(NotifySlack, "webhook_url", f"https://127.0.0.1:{https_webhook.server_port}/slack")
    monkeypatch.setattr(NotifySlack, "request_rate_per_sec", 0)
    return https_webhook


def test_slack_gets_a_preview_its_lines_and_a_link_and_no_name_calls_the_channel(linked, slack):
    add_route(linked, SLACK)
    linked.act("comment", comment="Long. " * 600)
    notify(linked)
    (message,) = slack.received
    *texts, link = (block["text"] for block in message["blocks"])
    assert message["text"].startswith("Act this shift: K_1 &lt;!channel&gt;")
    assert "\nTag: P1\nLevel: 56 um pp" in texts[1]["text"]
    assert all(text["type"] == "plain_text" and len(text["text"]) <= 3000 for text in texts)
    assert link == {"type": "mrkdwn", "text": f"<{LINK}|Alert 1>"}
    assert "<!channel>" not in json.dumps(message)


def test_one_refused_channel_does_not_repeat_the_alert_in_the_others(linked, slack):
    add_route(linked, "slack://T0000/B0000/abcDEF123/%23gone/%23shift")
    slack.refuses = lambda body: body["channel"] == "#gone"
    notify(linked)
    notify(linked, MINUTE)
    slack.refuses = lambda body: False
    notify(linked, MINUTE)
    assert [message["channel"] for message in slack.received] == ["#shift", "#gone"]


def test_a_service_that_takes_markdown_gets_line_breaks_and_a_link_that_is_not_escaped(linked, webhook):
    add_route(linked, f"{webhook.url()}?format=markdown")
    notify(linked)
    text = webhook.received[0]["message"]
    assert "  \nTag: P1  \n" in text and text.endswith(f"[Alert 1]({LINK})") and "[x](y)" not in text
