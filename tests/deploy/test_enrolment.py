"""Enrolment, and what real Mosquitto makes of its certificates under the config that we ship."""

import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import ExitStack
from datetime import timedelta

import pytest

from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.expiry import certificate_expiry
from rotorwatch_cloud.deploy import installation
from rotorwatch_cloud.deploy.authority import Authority
from tests.deploy.shipped import ShippedBroker, deploy
from tests.servers.processes import wait_until


def run(folder, *words):
    result = deploy(*words, "--folder", folder)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "installation"
    run(made, "init")
    for name in ("east", "west"):
        run(made, "enrol", name, "--time-zone", "UTC")
    return made


@pytest.fixture
def broker(folder):
    with ShippedBroker(folder / "broker") as running:
        yield running


@pytest.fixture
def connect(folder, broker):
    """A client with the certificate in a subfolder, once it has been let in or turned away."""
    with ExitStack() as clients:

        def client(subfolder, *subscriptions, client_id=None):
            port = broker.inner_port if subfolder == "ingest" else broker.port
            files = {"cert_file": folder / subfolder / "cert.pem", "key_file": folder / subfolder / "key.pem"}
            trust = {"url": f"mqtts://127.0.0.1:{port}", "ca_file": folder / "authority" / "ca.pem"}
            settings = BrokerSettings(**trust, **files if subfolder else {})
            made = MqttClient(settings, client_id=client_id or subfolder, subscriptions=subscriptions)
            clients.enter_context(made)
            wait_until(lambda: made.tried and "Connection refused" not in (made.problem or ""))
            return made

        yield client


def heard_until(client, last):
    heard = []
    wait_until(lambda: heard.extend(delivery.payload for delivery in client.receive()) or last in heard)
    return heard


def test_a_missing_foreign_expired_or_servers_certificate_is_refused(folder, connect):
    for name, issued in {
        "foreign": Authority.create(folder / "other").issue("east"),
        "expired": Authority(folder / "authority").issue("east", days=-2, backdated=True),
    }.items():
        installation.Installation(folder).share_credentials(name, issued)
    assert connect("edges/east").connected
    for subfolder in ("", "foreign", "expired", "https"):
        assert not connect(subfolder).connected, subfolder


def test_an_edge_publishes_and_reads_only_under_its_own_name(connect):
    ingest = connect("ingest", "#")
    west = connect("edges/west", "rotorwatch/v1/west/+")
    east = connect("edges/east", "#", client_id="west")
    for forbidden in ("west/reports", "west/status", "west/receipts", "west/commands", "east/receipts"):
        east.problem = None
        east.publish(f"rotorwatch/v1/{forbidden}", b"forged", qos=1)
        assert "Not authorized" in wait_until(lambda: east.problem)
    west.publish("rotorwatch/v1/west/reports", b"west's report")
    assert heard_until(ingest, b"west's report") == [b"west's report"]
    for edge, client in (("west", west), ("east", east)):
        ingest.publish(f"rotorwatch/v1/{edge}/receipts", edge.encode())
        assert heard_until(client, edge.encode()) == [edge.encode()]
    assert west.connections == 1  # although east came with its client id


def test_no_edge_can_be_enrolled_as_a_service_or_gains_by_a_services_name(folder, connect):
    for name in (
        installation.INGEST_IDENTITY,
        "+",
        "#",
        "../ingest",
        "east/x",
        "east\n",
        "EAST",
        "simulated-plant",
    ):
        with pytest.raises(InputError):
            run(folder, "enrol", name, "--time-zone", "UTC")
    run(folder, "enrol", "ingest", "--time-zone", "UTC")
    namesake = connect("edges/ingest")
    namesake.publish("rotorwatch/v1/east/receipts", b"forged", qos=1)
    assert "Not authorized" in wait_until(lambda: namesake.problem)


def test_revoking_drops_a_connected_edge_for_good_and_spares_the_others_and_its_renewal(
    folder, broker, connect
):
    shutil.copytree(folder / "edges" / "west", folder / "old-west")
    run(folder, "renew", "west")
    east, old_west = connect("edges/east"), connect("old-west")
    assert east.connected and old_west.connected

    run(folder, "revoke", "west", "--superseded")
    run(folder, "revoke", "east")
    wait_until(lambda: not east.connected and not old_west.connected)
    wait_until(
        lambda: connect("edges/west").connected and not connect("edges/east").connected, interval_s=0.5
    )
    assert not connect("old-west").connected
    assert [line.split()[1] for line in run(folder, "edges").splitlines()] == ["west"]

    run(folder, "enrol", "east", "--time-zone", "UTC")
    wait_until(lambda: connect("edges/east").connected, interval_s=0.5)
    assert broker.stop() == 0


def test_an_oversized_packet_costs_only_its_sender_the_connection(connect):
    ingest, east, west = connect("ingest", "#"), connect("edges/east"), connect("edges/west")
    east.publish("rotorwatch/v1/east/reports", bytes(1_100_000))
    wait_until(lambda: east.connections > 1)
    west.publish("rotorwatch/v1/west/reports", bytes(1_000_000))
    assert len(heard_until(ingest, bytes(1_000_000))) == 1


def test_the_brokers_certificate_is_strictly_valid_and_also_for_a_clock_reset_to_2000(folder, broker):
    context = BrokerSettings(url="mqtts://localhost", ca_file=folder / "edges/east/ca.pem").tls_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    context.load_cert_chain(folder / "edges/east/cert.pem", folder / "edges/east/key.pem")
    with context.wrap_socket(
        socket.create_connection(("127.0.0.1", broker.port)), server_hostname="localhost"
    ) as link:
        chain = [link.getpeercert(), *context.get_ca_certs()]
    assert [ssl.cert_time_to_seconds(each["notBefore"]) < 946_684_800 for each in chain] == [True, True]


def test_preparing_again_changes_nothing_but_what_is_due_and_never_a_sites_own_certificate(
    folder, monkeypatch
):
    def changed_by(*options):
        before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        run(folder, "init", *options)
        return {path.relative_to(folder).parts[0] for path, was in before.items() if path.read_bytes() != was}

    assert folder.stat().st_mode & 0o077 == (folder / "edges/east/key.pem").stat().st_mode & 0o077 == 0
    assert changed_by() == set()
    assert changed_by("--host", "Plant.example") == {"broker", "https", "cloud.env", "installation.json"}
    own = Authority.create(folder / "site").issue("web", hosts=["web.example"])
    installation.Installation(folder).share_credentials("https", own)
    monkeypatch.setattr(installation, "RENEW_WITHIN", timedelta(days=1000))
    assert changed_by() == {"broker", "ingest", "cloud.env"}


def test_renewing_keeps_the_config_and_moves_the_expiry(folder):
    bundle = folder / "edges" / "east"
    (bundle / "edge.yaml").write_text("edited")
    before = certificate_expiry(bundle / "cert.pem")
    run(folder, "renew", "east", "--days", 1000)
    assert certificate_expiry(bundle / "cert.pem") - before > timedelta(days=179)
    assert (bundle / "edge.yaml").read_text() == "edited"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["enrol", "north", "--time-zone", "Berlin"], "not a zone"),
        (["enrol", "north", "--time-zone", "UTC", "--plant", "absent.yaml"], "No such file"),
        (["renew", "north"], "no edge named"),
        (["revoke", installation.INGEST_IDENTITY], "no edge named"),
        (["init", "--host", "https://plant.example/"], "name or an address alone"),
    ],
)
def test_a_mistake_is_named_and_issues_nothing(folder, words, cause):
    before = set(folder.rglob("*"))
    with pytest.raises(InputError, match=cause):
        run(folder, *words)
    assert set(folder.rglob("*")) == before


def test_a_folder_that_holds_other_things_is_left_alone(folder):
    for verb, cause in (("init", "holds other files"), ("edges", "is no installation")):
        with pytest.raises(InputError, match=cause):
            run(folder.parent, verb)


def test_deploy_needs_nothing_of_the_cloud_extra():
    code = "import sys, rotorwatch_cloud.deploy.cli, rotorwatch_cloud.deploy.containers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sqlalchemy", "psycopg", "redis", "alembic", "pwdlib"} & set(loaded.split())
