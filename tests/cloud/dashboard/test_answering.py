"""Acting on alerts in Chromium, when the alert, the link or the session does not hold still."""

import re

from playwright.sync_api import expect

from rotorwatch_cloud import accounts
from rotorwatch_cloud.store import schema
from tests.cloud.dashboard.browser import fill_in, poll, press, region, sign_in, start
from tests.cloud.rig import HOUR, new_token, utc, verdict
from tests.servers.processes import wait_until

WHIRL = verdict("P1", "oil_whirl", 2)


def at_an_alert(page, site, plant, place="alerts/1"):
    start(plant)
    plant.run(1, WHIRL)
    sign_in(page, site, new_token(plant.cloud, "operator"), place)
    return region(page, "Alert")


def said(plant, action):
    return [entry.comment for entry in plant.rows(schema.audit) if entry.action == action]


def test_closing_is_of_the_fault_shown_and_can_be_corrected_and_counts_once(page, site, plant):
    alert, dialog = at_an_alert(page, site, plant), page.get_by_role("dialog")
    press(alert, "Close")
    expect(dialog).to_contain_text("It is still present")
    plant.run(1, verdict("P1", "oil_whip", 3))
    fill_in(page, "Close alert", finding="Confirmed: oil whirl", comment="Pads worn")
    expect(dialog.get_by_role("alert")).to_contain_text(re.compile("has changed.*Oil whip"))
    press(dialog, "Close alert")
    expect(dialog.get_by_label("Finding")).to_have_value("")
    fill_in(page, "Close alert", finding="A fault, but of another type")
    expect(dialog.locator("[name=actual]:invalid")).to_be_visible()
    assert plant.alert.finding is None
    fill_in(page, "Close alert", actual="Something else", words="Loose probe bracket")
    expect(alert).to_contain_text("it was Loose probe bracket")
    assert said(plant, "closed") == ["Pads worn"]

    press(alert, "Correct the finding")
    fill_in(page, "Correct", finding="Confirmed: oil whip")
    expect(alert).to_contain_text("Corrected the finding. Confirmed")
    plant.run(1, verdict("P1", "oil_whip", 4, level=80))
    plant.act("close", 2, finding="confirmed")
    page.goto(f"{site.url}/#/alerts/2?view=past")
    expect(alert.get_by_role("link", name="Alert 1, which was closed")).to_be_visible()
    expect(region(page, "How closed alerts turned out")).to_contain_text("Oil whip100100 %")


def test_an_action_is_done_once_shows_that_it_waits_and_keeps_the_focus(page, site, plant):
    alert, held = at_an_alert(page, site, plant), []
    new_token(plant.cloud, "viewer")
    page.route("**/acknowledge", lambda route: held.append(route))
    button = alert.get_by_role("button", name="Acknowledge")
    button.dblclick()
    page.keyboard.press("Enter")
    expect(button).to_have_attribute("aria-busy", "true")
    wait_until(lambda: page.wait_for_timeout(20) or held)
    held[0].continue_()
    expect(button).to_have_count(0)
    assert (len(held), len(said(plant, "acknowledged"))) == (1, 1)
    expect(alert.locator(":focus")).to_have_count(1)

    page.route("**/comment", lambda route: (route.fetch(), route.abort()), times=1)
    press(alert, "Comment")
    fill_in(page, "Add comment", comment="  ")
    expect(page.get_by_role("dialog")).to_contain_text("Not confirmed")
    press(page, "Add comment")
    expect(page.get_by_role("dialog")).to_contain_text("Not done: comment is needed.")
    page.route("**/comment", lambda route: (route.fetch(), route.abort()), times=1)
    fill_in(page, "Add comment", comment="Oil is warm")
    expect(page.get_by_role("dialog")).to_contain_text("Not confirmed")
    press(page, "Add comment")
    expect(alert.get_by_role("button", name="Comment")).to_be_focused()
    assert said(plant, "commented") == ["Oil is warm"]

    press(alert, "Assign")
    expect(page.get_by_role("dialog").get_by_role("option")).to_have_text(["Nobody", "operator"])
    assert plant.api.post("alerts/1/assign", json={"assignee": "viewer"}).status_code == 422


def test_an_ended_session_keeps_the_comment_and_signing_out_needs_no_server(page, site, plant):
    alert = at_an_alert(page, site, plant)
    press(alert, "Comment")
    page.get_by_role("dialog").get_by_label("Comment").fill("A long story")
    with plant.cloud.write() as tx:
        accounts.change_user(tx, 1, password_hash=accounts.hash_password("twelve letters"))
    poll(page)
    again = page.get_by_role("dialog", name="Sign in again")
    expect(again).to_contain_text("Your session has ended")
    expect(alert).to_be_hidden()
    again.get_by_label("Password").fill("twelve letters")
    press(again, "Sign in")
    expect(again).to_have_count(0)
    press(page, "Add comment")
    expect(page.get_by_label("Audit trail")).to_contain_text("A long story")

    site.stop()
    press(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()
    assert "K-1" not in page.content() and page.evaluate("localStorage.getItem('rotorwatch.token')") is None
    site.start()
    wait_until(
        lambda: all(each.revoked for each in plant.rows(schema.tokens, schema.tokens.c.name == "sign-in"))
    )


def test_an_overhaul_is_withdrawn_once_and_a_refusal_has_local_time(page, site, plant):
    start(plant)
    real, slip = (utc(plant.now // HOUR * HOUR - hours * HOUR) for hours in (48, 24))
    for ended_at in (real, slip):
        plant.api.post("machines/1/overhauls", json={"ended_at": ended_at.isoformat()})
    sign_in(page, site, new_token(plant.cloud, "operator"), "machines/1")
    press(page, "Withdraw overhaul")
    plant.api.post("machines/1/overhauls/withdraw")
    fill_in(page, "Withdraw")
    expect(page.get_by_role("dialog")).to_contain_text("already withdrawn")
    assert len(plant.get("machines/1/baseline")["overhauls"]) == 1
    press(page, "Cancel")
    expect(page.get_by_role("dialog")).to_have_count(0)
    press(page, "Record an overhaul")
    fill_in(page, "Record overhaul", ended="2020-01-01T00:00")
    expect(page.get_by_role("dialog")).to_contain_text(f"{(real.hour + 9) % 24:02}:00 GMT+9 is no earlier")


def test_an_admin_adds_a_user_changes_the_role_makes_and_revokes_a_token_and_disables(page, site, plant):
    sign_in(page, site, new_token(plant.cloud), "users")
    press(page, "Add a user")
    fill_in(page, "Add", name="kim", password="twelve letters")
    kim = region(page, "All users").get_by_role("row", name="kim")
    press(kim, "Change role")
    fill_in(page, "Change", role="Operator")
    expect(kim).to_contain_text("Operator")
    press(kim, "New token")
    fill_in(page, "Make token", name="historian")
    historian = plant.client(
        page.get_by_role("dialog", name="Copy the token").get_by_label("Token").input_value()
    )
    assert historian.get("me").json()["role"] == "operator"
    press(page, "Done")
    press(region(page, "Tokens").get_by_role("row", name="historian"), "Revoke")
    fill_in(page, "Revoke")
    expect(region(page, "Tokens")).not_to_contain_text("historian")
    assert historian.get("me").status_code == 401

    def signs_in():
        return plant.client().post("login", json={"name": "kim", "password": "twelve letters"}).is_success

    press(kim, "Disable")
    fill_in(page, "Disable")
    expect(kim).to_contain_text("Disabled")
    assert not signs_in()
    press(kim, "Enable")
    expect(kim).to_contain_text("Enabled")
    assert signs_in()
