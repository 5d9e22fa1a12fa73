"""The dashboard in Chromium, as operators and analysts use it."""

import math
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from rotorwatch.plant.schema import Pair
from rotorwatch.protocol.messages import ProfileSummary
from rotorwatch.verdicts.levels import PointLevels
from rotorwatch.verdicts.reading import Vector
from rotorwatch_cloud import accounts
from rotorwatch_cloud.baselines.commands import desired_states
from rotorwatch_cloud.store.schema import tokens
from tests.cloud.dashboard.browser import fill_in, poll, press, region, sign_in, start
from tests.cloud.rig import HOUR, Edge, new_token, train, utc, verdict
from tests.servers.processes import wait_until

WHIRL = verdict("P1", "oil_whirl", 3, level=50.8)
MARKUP = "<img src=x onerror=go()><b>K</b>"


def test_an_operator_signs_in_sees_a_fault_appear_reads_why_acknowledges_shelves_and_closes(
    page, site, plant
):
    start(plant)
    with plant.cloud.write() as tx:
        accounts.add_user(tx, "kim", "operator", accounts.hash_password("twelve letters"))
    page.add_init_script(  # with no polling, only the stream can bring the fault
        "const later = setTimeout; window.setTimeout = (run, ms) => ms === 10000 ? 0 : later(run, ms)"
    )
    page.goto(site.url)
    page.get_by_label("Name").fill("kim")
    page.get_by_label("Password").fill("a guess")
    press(page, "Sign in")
    expect(page.get_by_text("wrong name or password")).to_be_visible()
    page.get_by_label("Password").fill("twelve letters")
    page.keyboard.press("Enter")
    expect(region(page, "Needs attention")).to_contain_text("Nothing needs attention")

    page.evaluate("window.sameDocument = true")
    plant.run(1, WHIRL)
    expect(region(page, "Needs attention")).to_contain_text(re.compile("Act this shift.*K-1.*Oil whirl"))
    expect(page).to_have_title("(1) Rotorwatch")
    assert page.evaluate("window.sameDocument")

    page.get_by_role("link", name="K-1").click()
    conclusion = region(page, "Conclusion")
    began = datetime.fromtimestamp(plant.now, ZoneInfo("Asia/Tokyo"))
    expect(conclusion).to_contain_text(
        re.compile(rf"drive end bearing.*{began:%H:%M} GMT\+9.*Seal instability")
    )
    expect(region(page, "Evidence").get_by_role("row").last).to_contain_text(
        re.compile("0.44X.*30.8 µm0.2 µm")
    )
    expect(region(page, "Trend").locator(".chart.trend")).to_contain_text("Trip 70")
    expect(region(page, "1X polar plot").locator(".chart")).to_contain_text("Latest")
    page.get_by_label("Displacement unit").select_option("mil")
    expect(region(page, "Train")).to_contain_text("P12 mil")
    expect(region(page, "Trend").locator(".chart.trend")).to_contain_text("Trip 2.76")

    press(conclusion, "Acknowledge")
    conclusion.get_by_role("link", name="Acknowledged", exact=True).click()
    alert = region(page, "Alert")
    press(alert, "Shelve")
    fill_in(page, "Shelve", duration="4 h", comment="Oil cooler being cleaned")
    expect(region(page, "Open")).to_contain_text("No alert is open")
    for action in ("Unshelve", "Out of service"):
        press(alert, action)
    fill_in(page, "Take out of service")
    for action in ("Return to service", "Assign"):
        press(alert, action)
    fill_in(page, "Assign", assignee="kim")
    expect(alert).to_contain_text("Assigned to kim")
    press(alert, "Close")
    fill_in(page, "Close alert", finding="A fault, but of another type", actual="Rub")
    expect(page.get_by_label("Audit trail").get_by_role("listitem")).to_contain_text(
        [
            "it was rub · kim",
            "Assigned",
            "to service",
            "out of service",
            "Unshelved",
            "for 4 h · kimOil cooler",
        ]
    )
    assert (plant.alert.state, plant.alert.actual_fault) == ("closed", "rub")

    page.get_by_role("link", name="Past").click()
    expect(region(page, "How closed alerts turned out")).to_contain_text("Oil whirl0100 %")
    with page.expect_download() as download:
        press(page, "Export CSV")
    assert "wrong_type" in download.value.path().read_text()
    press(page, "kim")
    with page.expect_event("load"):
        fill_in(page, "Change", password="twelve letters", new_password="thirteen more")
    press(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()
    wait_until(lambda: all(token.revoked for token in plant.rows(tokens, tokens.c.name == "sign-in")))
    assert plant.client().post("login", json={"name": "kim", "password": "thirteen more"}).is_success


def test_a_link_signs_in_and_leaves_no_token_in_any_address_and_a_viewer_gets_no_actions(page, site, plant):
    token, addresses = new_token(plant.cloud, "viewer"), []
    page.on("request", lambda sent: addresses.append(sent.url))
    sign_in(page, site, token)
    expect(region(page, "No machines yet")).to_be_visible()
    history = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
    assert token not in " ".join(addresses + [entry["url"] for entry in history])

    start(plant, train("K-1"), train("K-2"))
    plant.send(plant.edge.report(plant.now, WHIRL, machine="K-2"))
    expect(page.locator("[data-row]")).to_have_text(["K-2", "K-1"])
    page.keyboard.press("a")
    expect(region(page, "Open")).to_be_visible()
    for key in ("j", "Enter"):
        page.keyboard.press(key)
    expect(region(page, "Alert")).to_contain_text("K-2: Oil whirl")
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Export CSV"])

    press(page, "Sign out")
    expect(page.get_by_label("Password")).to_be_visible()
    sign_in(page, site, token, "alerts")  # the link is still good
    expect(region(page, "Open")).to_be_visible()
    with plant.cloud.write() as tx:
        accounts.revoke_tokens(tx)
    page.keyboard.press("f")
    expect(page.get_by_label("Password")).to_be_visible()


def test_markup_stays_text_on_every_page_and_each_fits_a_tablet(page, site, plant):
    machine = train(MARKUP)
    points = (machine.points[0].model_copy(update={"name": MARKUP}), *machine.points[1:])
    start(plant, machine.model_copy(update={"points": points, "description": MARKUP}))
    plant.run(1, verdict(MARKUP, "rub"))
    plant.send(plant.edge.status(plant.now, problems=(MARKUP,), backlog=7, model="rotor-1"))
    plant.act("comment", comment=MARKUP)
    plant.api.post("sites/1/checks", json={"condition": "rub", "text": MARKUP})
    page.set_viewport_size({"width": 768, "height": 1024})
    sign_in(page, site, new_token(plant.cloud, name=MARKUP))
    showing = {
        "fleet": "Needs attention",
        "machines/1": "Train",
        "alerts/1": "Alert",
        "edges": "Edge",
        "notifications": "Operator's checks",
    }
    for place, name in showing.items():
        page.goto(f"{site.url}/#/{place}")
        expect(region(page, name)).to_contain_text(MARKUP)
        assert page.locator("img[src=x]").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 768

    press(page, "Add a route")
    fill_in(page, "Save", name=MARKUP, url="json://127.0.0.1:9/s3cret", minutes="15")
    expect(region(page, "Routes")).to_contain_text(re.compile(r"K</b>JSON.*unacknowledged for 15 min"))
    assert "s3cret" not in page.content()


def test_a_silent_machine_and_a_lost_server_both_look_stale(page, site, plant):
    start(plant)
    sign_in(page, site, new_token(plant.cloud))
    expect(region(page, "Other machines")).to_contain_text("K-1")
    site.stop()
    expect(page.get_by_role("alert")).to_contain_text("Not live: the server does not answer")
    expect(page.get_by_role("main")).to_have_css("filter", "grayscale(1)")

    plant.now += HOUR
    site.start()
    expect(page.get_by_role("alert")).to_be_empty()
    expect(region(page, "No data")).to_contain_text("K-1Last data")
    expect(region(page, "Other machines")).to_have_count(0)
    page.keyboard.press("e")
    expect(region(page, "Edge")).to_contain_text("Its machines are not watched")


def test_an_action_on_an_alert_that_a_colleague_has_changed_is_refused_and_keeps_its_comment(
    page, site, plant
):
    start(plant)
    plant.run(1, WHIRL)
    sign_in(page, site, new_token(plant.cloud, "operator"), "alerts/1")
    press(region(page, "Alert"), "Close")
    plant.act("shelve")
    fill_in(page, "Close alert", finding="Confirmed: oil whirl", comment="Pads worn")
    expect(page.get_by_role("dialog")).to_contain_text(re.compile("Not done: .* it is now shelved"))
    fill_in(page, "Close alert")
    expect(page.get_by_label("Audit trail")).to_contain_text("Pads worn")


def test_an_analyst_records_an_overhaul_compares_and_approves_its_baseline_and_restores_the_old(
    page, site, plant
):
    def edge_answers(**statuses):
        with plant.cloud.read() as db:
            intent = desired_states(db)["edge-1"].machines["K-1"]
        profiles = [
            ProfileSummary(
                id=name,
                status=status,
                origin="learned",
                created_at=utc(plant.now),
                levels={"P0": PointLevels(overall=overall, one_x=Vector(15.0, phase_deg))},
                warnings=warnings,
            )
            for (name, status), (overall, phase_deg, warnings) in zip(
                statuses.items(), [(30.0, 180.0, ("P0 shows misalignment.",)), (20.0, 0.0, ())], strict=True
            )
        ]
        plant.now += 1
        said = {"profiles": {"K-1": profiles}, "applied": {"K-1": intent}}
        plant.send(plant.edge.manifest(plant.now, f"v{plant.now}", **said))
        poll(page)
        return intent

    start(plant)
    sign_in(page, site, new_token(plant.cloud, "operator"), "machines/1")
    baseline, candidate = region(page, "Baseline"), region(page, "Candidate baseline")
    ended = datetime.fromtimestamp(plant.now // 60 * 60, ZoneInfo("Asia/Tokyo"))
    press(baseline, "Record an overhaul")
    fill_in(page, "Record overhaul", ended=f"{ended:%Y-%m-%dT%H:%M}", comment="New rotor")
    expect(baseline).to_contain_text("has not yet taken in")
    expect(region(page, "Trend").locator(".chart.trend")).to_contain_text("Overhaul")
    assert edge_answers(new="candidate", old="active").overhauled_at == ended

    expect(candidate).to_contain_text("P0 shows misalignment.")
    expect(candidate.get_by_role("cell")).to_have_text(
        ["P0", "20 µm", "30 µm", "+50 %", "15 µm at 0°", "15 µm at 180°", "30 µm"]
    )
    press(candidate, "Approve")
    expect(page.get_by_role("dialog").get_by_label("Comment")).to_have_attribute("required", "")
    fill_in(page, "Approve", comment="Within the maker's limit")
    expect(baseline).to_contain_text("Approved baseline new")
    assert edge_answers(new="active", old="past").profile == "new"

    press(baseline, "Restore")
    fill_in(page, "Restore")
    expect(baseline).to_contain_text("Restored baseline old")
    assert edge_answers(new="past", old="active").profile == "old"


def test_the_orbit_is_the_ellipse_that_the_two_probes_saw(page, site, plant):
    """The shaft runs counter-clockwise round an ellipse 20 wide and 8 high, and is rightmost at the mark."""

    def seen_by(point, angle_deg):
        right, up = -10 * math.sin(math.radians(angle_deg)), 4 * math.cos(math.radians(angle_deg))
        return verdict(
            point, one_x=Vector(2 * math.hypot(right, up), math.degrees(math.atan2(up, right)) % 360)
        )

    start(plant, train().model_copy(update={"pairs": (Pair(x="P0", y="P2"),)}))
    plant.run(1, seen_by("P0", -45), seen_by("P2", 45))
    sign_in(page, site, new_token(plant.cloud), "machines/1")
    chart = region(page, "Filtered orbit").locator(".chart")
    expect(chart).to_contain_text("µm")
    path = chart.evaluate("chart => chart.data.find((trace) => trace.name === '1X')")
    corners = [path[axis][step] for step in (0, 24, 48, 72) for axis in "xy"]
    assert corners == pytest.approx([10, 0, 0, 4, -10, 0, 0, -4], abs=1e-6)


def test_many_dead_edges_do_not_push_the_machines_off_the_screen(page, site, plant):
    for number in range(5):
        edge = Edge(f"edge-{number}", (train(f"K-{number}"),))
        plant.send(edge.status(plant.now), edge.manifest(plant.now), edge=edge)
    plant.now += HOUR
    plant.listen()
    plant.watch_platform()
    sign_in(page, site, new_token(plant.cloud))
    expect(page.get_by_role("link", name="is not reporting")).to_have_count(3)
    expect(page.get_by_role("link", name="2 more about edges")).to_be_visible()
    expect(region(page, "No data")).to_be_in_viewport()
