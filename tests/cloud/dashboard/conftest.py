import time

import pytest
from playwright.sync_api import expect

from tests.cloud.dashboard.browser import Site, chromium
from tests.cloud.rig import HOUR, Rig

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser(chromium_path):
    """A module at a time, since Playwright keeps an event loop running that other tests would trip on."""
    expect.set_options(timeout=PATIENCE_MS)
    with chromium(chromium_path) as running:
        yield running


@pytest.fixture
def store(request, tmp_path):
    """SQLite, or Postgres for a test that also asks for that fixture."""
    if "postgres" in request.fixturenames:
        return {"database_url": request.getfixturevalue("postgres").url}
    return {"data_dir": tmp_path}


@pytest.fixture
def plant(store):
    """An empty rig whose clock starts an hour ago, so that what it reports lies in the charts' past."""
    with Rig(**store, silent_after_s=600) as rig:
        rig.now = time.time() - HOUR
        yield rig


@pytest.fixture
def site(plant):
    with Site(plant.cloud) as served:
        yield served


@pytest.fixture
def zone():
    return "Asia/Tokyo"


@pytest.fixture
def page(browser, site, zone):
    """Any script error, breach of the content policy or request to another server fails the test."""
    faults = []
    with browser.new_context(timezone_id=zone, locale="en-GB") as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda sent: site.url in sent.url or faults.append(sent.url))
        yield page
    assert faults == []
