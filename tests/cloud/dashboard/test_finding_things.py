"""Lists, small screens, and what the pages say of things that are old or gone."""

import re

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from rotorwatch.protocol.messages import ProfileSummary
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch_cloud.admin.plant import app as admin
from tests.cloud.dashboard.browser import poll, region, sign_in, start
from tests.cloud.rig import HOUR, new_token, train, utc, verdict


def many_alerts(plant, count):
    """One on each of K-100, K-101 and so on. The even ones are rubs."""
    start(plant, *(train(f"K-{100 + n}", 1) for n in range(count)))
    plant.now += 60
    plant.send(
        *(
            plant.edge.report(plant.now, verdict("P0", ("rub", "imbalance")[n % 2]), machine=f"K-{100 + n}")
            for n in range(count)
        )
    )


def test_past_alerts_are_searched_and_filtered_under_their_precision(page, site, plant):
    many_alerts(plant, 130)
    for alert in plant.alerts():
        plant.act("close", alert.id, finding="false_alarm" if "K-104" in alert.title else "confirmed")
    sign_in(page, site, new_token(plant.cloud, "viewer"), "alerts?view=past")
    expect(region(page, "How closed alerts turned out")).to_be_in_viewport()
    rows = region(page, "Past").locator("[data-row]")
    page.get_by_label("Find an alert").fill("k10 RUB")
    expect(rows).to_have_count(5)
    page.get_by_label("Finding").select_option("false_alarm")
    expect(rows).to_have_text([re.compile("K-104: Rub")])
    page.go_back()
    expect(rows).to_have_count(5)
    expect(page.get_by_label("Finding")).to_have_value("")


def test_the_queue_puts_what_nobody_has_seen_first_and_fleet_search_is_forgiving_and_forgets(
    page, site, plant
):
    many_alerts(plant, 2)
    plant.act("acknowledge", next(alert.id for alert in plant.alerts() if "K-101" in alert.title))
    plant.run(12)
    sign_in(page, site, new_token(plant.cloud, "viewer"))
    page.get_by_label("Find a machine").fill("k101")
    expect(page.locator("[data-row]")).to_have_text(["K-101"])
    page.get_by_role("link", name="Alerts").click()
    expect(region(page, "Open").locator(".alert-state")).to_have_text(
        ["Returned, unacknowledged", "Acknowledged"]
    )
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("[data-row]")).to_have_count(2)


def profile(name, status, position):
    levels = {"P0": PointLevels(overall=20), "P1": PointLevels(position=position)}
    return ProfileSummary(id=name, status=status, origin="learned", created_at=utc(1.7e9), levels=levels)


def test_a_phone_has_every_control_in_view_and_thrust_positions_are_compared(page, site, plant):
    many_alerts(plant, 12)
    profiles = (profile("new", "candidate", -40), profile("old", "active", 110), profile("older", "past", 0))
    plant.send(plant.edge.manifest(plant.now, "v2", profiles={"K-100": profiles}))
    plant.api.post("notification-routes", json={"name": "Control room", "url": "json://127.0.0.1:9/"})
    page.set_viewport_size({"width": 390, "height": 760})
    sign_in(page, site, new_token(plant.cloud, name="a-long-name"))

    def within_the_width(*locators):
        for locator in locators:
            box = locator.first.bounding_box()
            assert box["x"] >= 0 and box["x"] + box["width"] <= 390, locator
        assert page.evaluate("document.documentElement.scrollWidth") <= 390

    for place, names in {
        "notifications": ["Edit", "Remove"],
        "users": ["New token"],
        "machines/1": ["Restore"],
        "alerts": ["Acknowledge"],
    }.items():
        page.goto(f"{site.url}/#/{place}")
        expect(page.get_by_role("heading", level=1)).to_have_text(
            re.compile(place[:4].replace("mach", "K-100"), re.I)
        )
        within_the_width(*(page.get_by_role("button", name=name, exact=True) for name in names))
        if place == "machines/1":
            expect(region(page, "Candidate baseline")).to_contain_text(
                re.compile("Thrust probe.*P1110-40-150|P1110 .*-40 .*-150")
            )
    within_the_width(page.locator(".alert-state"), page.get_by_role("link", name="Users"))
    assert page.locator("#bar").bounding_box()["height"] < 90
    page.locator("[data-row]").last.click()
    expect(region(page, "Alert").get_by_role("heading").first).to_be_in_viewport()
    page.mouse.wheel(0, 900)
    site.stop()
    expect(page.get_by_text("Not live:")).to_be_in_viewport(ratio=1)
    site.start()


@pytest.mark.parametrize("then", ["bad_signal", "stopped", "silence"])
def test_old_values_are_marked_old_and_forecast_nothing(page, site, plant, then):
    start(plant)
    for minute in range(40):
        plant.run(1, verdict("P0", "rub", level=25 + minute / 2))
    sign_in(page, site, new_token(plant.cloud), "alerts/1")
    expect(region(page, "Alert")).to_contain_text("at the earliest")
    if then == "silence":
        plant.now += HOUR
        plant.send(plant.edge.status(plant.now))
    else:
        plant.run(1, verdict("P0", then, one_x=None))
    poll(page)
    expect(region(page, "Alert")).to_contain_text("These values are old")
    expect(region(page, "Alert")).not_to_contain_text("at the earliest")
    page.goto(f"{site.url}/#/machines/1?point=1")
    expect(region(page, "1X polar plot")).to_contain_text(re.compile("Old: .*Last measured"))
    expect(region(page, "Health")).not_to_contain_text("at the earliest")
    if then == "silence":
        page.goto(f"{site.url}/#/edges")
        expect(region(page, "All edges")).to_contain_text(re.compile("Online.*No data"))


def test_a_dead_edges_banner_outlasts_its_closed_alert_and_retiring_it_ends_its_alerts(page, site, plant):
    start(plant)
    plant.run(1, verdict("P0", "rub"))
    plant.now += HOUR
    plant.listen()
    plant.watch_platform()
    plant.act("close", 2, finding="confirmed")
    sign_in(page, site, new_token(plant.cloud, "viewer"))
    expect(page.get_by_role("link", name="is not reporting")).to_be_visible()

    arguments = ["retire-edge", "edge-1", "--data-dir", str(plant.cloud.settings.data_dir)]
    assert CliRunner().invoke(admin, arguments).exit_code == 0
    plant.settle()
    plant.watch_platform()
    assert [alert.active for alert in plant.alerts()] == [False, False]
    page.goto(f"{site.url}/#/edges/1")
    expect(region(page, "Edge")).to_contain_text("This edge is retired")
