"""What in the dashboard decides whether an alert reaches someone."""

from playwright.sync_api import expect

from rotorwatch.protocol.messages import ProfileSummary
from rotorwatch.verdicts.levels import PointLevels
from tests.cloud.dashboard.browser import fill_in, press, region, sign_in
from tests.cloud.dashboard.test_in_a_browser import WHIRL, start
from tests.cloud.notifications.steps import notify
from tests.cloud.rig import new_token, train, utc


def test_a_route_made_in_the_form_receives_a_real_alert(page, site, plant, webhook):
    start(plant)
    sign_in(page, site, new_token(plant.cloud), "notifications")
    warning = page.get_by_text("No notification route is on")
    expect(warning).to_be_visible()
    press(page, "Add a route")
    fill_in(page, "Save", name="shift", url=webhook.url())
    expect(warning).to_be_hidden()
    plant.run(1, WHIRL)
    notify(plant)
    assert ["K-1: Oil whirl" in message["title"] for message in webhook.received] == [True]

    press(region(page, "Routes"), "Edit")
    fill_in(page, "Save", enabled="Off")
    expect(warning).to_be_visible()


def test_a_double_click_acknowledges_one_alert(page, site, plant):
    start(plant, train("K-1"), train("K-2"))
    plant.send(*(plant.edge.report(plant.now, WHIRL, machine=name) for name in ("K-1", "K-2")))
    sign_in(page, site, new_token(plant.cloud), "alerts")
    buttons = region(page, "Open").get_by_role("button", name="Acknowledge", exact=True)
    expect(buttons).to_have_count(2)
    buttons.first.click()
    expect(buttons).to_have_count(1)  # the queue has moved up under the pointer
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.wait_for_timeout(500)
    assert sorted(alert.state for alert in plant.alerts()) == ["acknowledged", "unacknowledged"]


def test_restoring_an_unapproved_baseline_shows_the_comparison_and_asks_why(page, site, plant):
    start(plant)
    profiles = [
        ProfileSummary(
            id=status,
            status=status,
            origin=origin,
            used=status == "active",
            created_at=utc(plant.now),
            levels={"P0": PointLevels(overall=overall)},
        )
        for status, origin, overall in (("past", "overhaul", 50.0), ("active", "learned", 20.0))
    ]
    plant.send(plant.edge.manifest(plant.now + 1, "v2", profiles={"K-1": profiles}))
    sign_in(page, site, new_token(plant.cloud, "operator"), "machines/1")
    press(region(page, "Baseline"), "Restore")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("+150 %")
    expect(dialog.get_by_label("Comment")).to_have_attribute("required", "")
