"""What a notification says."""

import threading

import httpx
import pytest

from rotorwatch_cloud import services
from tests.cloud.notifications.steps import add_route, notify
from tests.cloud.rig import MINUTE, Edge, Rig, train, verdict
from tests.servers.processes import wait_until

MARKUP = '<a href="x">K-1</a> **b** [c](d)'


def test_a_mail_gives_the_tag_the_level_against_its_trip_the_rise_a_check_and_a_link(tmp_path, mailbox):
    with Rig(data_dir=tmp_path, public_url="https://watch.example.com/") as rig:
        rig.send(rig.edge.manifest())
        add_route(rig, mailbox.url, time_zone="Europe/Oslo")
        rig.run(5)
        rig.run(1, verdict("P1", "oil_whirl", 3, level=56.0))
        notify(rig)
    (mail,) = mailbox
    assert mail["Subject"] == "Act this shift: K-1: Oil whirl at the compressor drive end bearing"
    assert {
        "Tag: P1",
        "Level: 56 um pp, 80 % of its trip at 70 um",
        "Rate of rise: +36 um in the last 5 min",
        "Check now: Read the lube oil supply temperature and pressure, and restore them if they have moved.",
        "Since: 2026-01-01 01:06 CET",
        "Alert 1: https://watch.example.com/#/alerts/1",
    } <= set(mail.get_content().splitlines())


def test_one_process_on_loopback_as_in_the_demo_links_to_its_own_dashboard(tmp_path, webhook, monkeypatch):
    monkeypatch.setattr(services, "_tune_interpreter", lambda: None)  # this interpreter is the tests'
    with Rig(data_dir=tmp_path, port=0) as rig:
        rig.send(rig.edge.manifest())
        add_route(rig, webhook.url())
        rig.run(1, verdict("P0", "rub"))
        with services.hosting(rig.cloud, ["notifications", "api"], threading.Event()):
            link = wait_until(lambda: webhook.received)[0]["message"].split()[-1]
            assert link.endswith("/#/alerts/1") and "<title>Rotorwatch" in httpx.get(link, timeout=60).text


def test_a_steady_rise_is_given_an_hour_with_how_soon_it_may_trip(lite, webhook):
    add_route(lite, webhook.url(), min_grade=3)
    for step in range(24):
        lite.run(10, verdict("P0", "imbalance", 2 if step < 23 else 3, level=28.0 + step), step=10)
    notify(lite)
    (message,) = webhook.received
    assert "Rate of rise: +6 um an hour" in message["message"]
    assert "it may reach its trip in" in message["message"]


def test_another_point_is_named_only_if_it_is_nearer_its_trip(lite, webhook):
    add_route(lite, webhook.url())
    lite.run(1, verdict("P0", "oil_whirl", 2, level=30.0), verdict("P1", "unknown", 1, level=25.0))
    notify(lite)
    lite.run(1, verdict("P0", "oil_whirl", 2, level=30.0), verdict("P1", "unknown", 3, level=63.0))
    notify(lite)
    first, second = (message["message"] for message in webhook.received)
    assert "Nearest" not in first
    assert "Tag: P0" in second and "Nearest its limit: P1, 63 um pp, 90 % of its trip" in second


def test_a_site_edits_its_own_check_and_can_bring_back_the_default(rig, webhook):
    other = Edge("edge-2", site="harbour")
    rig.send(other.manifest(), edge=other)
    add_route(rig, webhook.url())
    default = rig.items("sites/1/checks")
    rig.api.post("sites/1/checks", json={"condition": "rub", "text": "Follow OP-114."}).raise_for_status()
    rig.run(1, verdict("P0", "rub"))
    rig.send(other.report(rig.now, verdict("P0", "rub")), edge=other)
    notify(rig)
    assert ["Check now: Follow OP-114." in sent["message"] for sent in webhook.received] == [True, False]
    assert rig.api.post("sites/1/checks", json={"condition": "rub", "text": None}).json()["items"] == default
    assert rig.api.post("sites/1/checks", json={"condition": "gremlins", "text": "x"}).status_code == 422


@pytest.fixture
def marked_up(tmp_path):
    """Returns a function that sends, to a URL, an alert with markup in its machine's name and a comment."""
    with Rig(data_dir=tmp_path) as rig:
        rig.edge = Edge(machines=(train(MARKUP),))
        rig.send(rig.edge.manifest())

        def send_to(url):
            add_route(rig, url)
            rig.run(1, verdict("P0", "rub"))
            rig.act("comment", comment="<script>go()</script>\r\nBcc: other@example.com")
            notify(rig, MINUTE)

        yield send_to


def test_markup_in_a_name_or_a_comment_stays_text_in_mail(marked_up, mailbox):
    marked_up(mailbox.url)
    (mail,) = mailbox
    assert (mail.get_content_type(), mail["Bcc"]) == ("text/plain", None)
    assert MARKUP in mail["Subject"] and MARKUP in mail.get_content()
    assert "<script>go()</script>" in mail.get_content()


def test_markup_is_escaped_in_mail_that_is_sent_as_html(marked_up, mailbox):
    marked_up(f"{mailbox.url}&format=html")
    html = mailbox[0].get_body(("html",)).get_content()
    assert "&lt;script&gt;" in html and "<script" not in html and "<a " not in html


def test_markup_is_escaped_for_a_service_that_takes_markdown(marked_up, webhook):
    marked_up(f"{webhook.url()}?format=markdown")
    assert all(r"\*\*b\*\* \[c\]" in webhook.received[0][part] for part in ("title", "message"))
