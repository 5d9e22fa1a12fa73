"""The Notifications page, each job through to what a receiver gets."""

from playwright.sync_api import expect
from standardwebhooks import Webhook

from tests.cloud.dashboard.browser import fill_in, press, region, sign_in
from tests.cloud.notifications.steps import add_route, notify
from tests.cloud.rig import DAY, Edge, new_token, verdict


def open_page(page, site, plant):
    plant.send(plant.edge.manifest(plant.now))
    sign_in(page, site, new_token(plant.cloud, name="ann"), "notifications")


def test_a_webhook_made_in_the_form_is_signed_by_the_secret_shown_and_gets_its_summary(
    page, site, plant, webhook
):
    open_page(page, site, plant)
    press(page, "Add a route")
    told = "Alerts, and what becomes of them"
    fill_in(page, "Save", name="CMMS", url=webhook.plain_url(), told=told, day="Friday", hour="16:00")
    dialog = page.get_by_role("dialog", name="Signing secret", exact=True)
    secret = dialog.get_by_role("textbox").input_value()
    press(dialog, "Done")
    expect(dialog).to_have_count(0)
    expect(region(page, "Routes")).to_contain_text("with updates · Summary on Fridays at 16:00")
    press(page, "Send summary")
    expect(region(page, "Latest messages")).to_contain_text("Weekly summary")
    notify(plant)
    notify(plant, 7 * DAY)
    assert [Webhook(secret).verify(*request)["type"] for request in webhook.requests] == ["summary"] * 2


def test_mail_addresses_and_their_server_are_entered_and_the_page_names_who_was_refused(
    page, site, plant, mailbox
):
    mailbox.answers["gone@example.com"] = "550 No such user"
    open_page(page, site, plant)
    press(page, "Add a route")
    fill_in(page, "Save", name="Shift", url="ann@example.com; gone@example.com")
    expect(region(page, "Routes")).to_contain_text("no mail server is set")
    press(region(page, "Mail server"), "Set")
    port = str(mailbox.account["port"])
    fill_in(page, "Save", host="127.0.0.1", security="No TLS", port=port, sender="watch@example.com")
    expect(region(page, "Routes")).not_to_contain_text("Failing")
    plant.run(1, verdict("P0", "rub"))
    notify(plant)
    page.reload()
    for name in ("Routes", "Latest messages"):
        expect(region(page, name)).to_contain_text("gone@example.com was refused (550 No such user)")
    assert mailbox.recipients == ["ann@example.com"]


def test_every_button_is_in_view_on_a_phone(page, site, plant, webhook):
    route = add_route(plant, webhook.plain_url(), "Maintenance" * 10, summary_day="monday")
    plant.api.post(f"notification-routes/{route['id']}/test")
    webhook.status = 301
    notify(plant)
    page.set_viewport_size({"width": 390, "height": 800})
    open_page(page, site, plant)
    expect(region(page, "Routes").get_by_role("button")).to_have_count(6)
    edges = "buttons => buttons.map(button => button.getBoundingClientRect().right)"
    assert max(page.get_by_role("main").get_by_role("button").evaluate_all(edges)) <= 390


def test_the_site_picker_and_its_checks_agree_after_back(page, site, plant):
    harbour = Edge("edge-2", site="harbour")
    open_page(page, site, plant)
    plant.send(harbour.manifest(plant.now), edge=harbour)
    for site_id, text in ((1, "Follow OP-1."), (2, "Follow OP-2.")):
        plant.api.post(f"sites/{site_id}/checks", json={"condition": "rub", "text": text})
    page.reload()
    checks = region(page, "Operator's checks")
    for name, text in (("harbour", "OP-2"), ("works", "OP-1"), ("harbour", "OP-2")):
        checks.get_by_label("Site").select_option(label=name)
        expect(checks).to_contain_text(text)
    for site_id, text in (("1", "OP-1"), ("2", "OP-2"), ("1", "OP-1")):
        page.go_back()
        expect(checks).to_contain_text(text)
        assert checks.get_by_label("Site").input_value() == site_id
