"""The whole agent against a real Mosquitto."""

import json
import os
import resource
import time
from contextlib import closing
from datetime import UTC, datetime

import httpx
import psutil
import pytest

from rotorwatch.errors import InputError
from rotorwatch.formats.packed import pack as pack_captures
from rotorwatch.protocol.messages import DesiredState, MachineIntent, pack
from rotorwatch.protocol.topics import Topic
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
from rotorwatch_cloud.runtime.embedded_broker import embedded_broker
from rotorwatch_edge.agent import Agent
from rotorwatch_edge.config import EdgeConfig, OutboxSettings
from rotorwatch_edge.delivery.outbox import Outbox
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.local.address import fetch_view
from tests.edge.agent_rig import Receiver, edge_process, running_agent, settings
from tests.edge.examples import PLANT, report
from tests.servers.processes import Mosquitto, wait_until

WHIRLING = [{"type": "simulator", "interval_s": 0.05, "faults": {"K-1": [{"type": "oil_whirl"}]}}]

AUDITED = """
import sys
seen = open(sys.argv[3] + ".sockets", "w", buffering=1)
def note(event, arguments):
    if event.startswith("socket.") and event != "socket.__new__":
        print(event, *(a for a in arguments if isinstance(a, (tuple, str))), file=seen)
sys.addaudithook(note)
from rotorwatch.cli import main
main()
"""


@pytest.fixture
def broker():
    with Mosquitto() as server:
        yield server


def replay(folder, count, **options):
    """A replay source whose last third whirls."""
    whirl = SimulatedFault(type="oil_whirl", start_s=2 * count // 3)
    machine = SimulatedMachine(PLANT.machines[0], seed=3, faults=[whirl])
    (folder / "run.rwc").write_bytes(pack_captures(machine.capture(second) for second in range(count)))
    return [{"type": "replay", "files": [str(folder / "run.rwc")], **options}]


def local(folder, path):
    port = wait_until(lambda: (file := folder / "data" / "port").exists() and file.read_text())
    return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, timeout=60)


def longest_list(value):
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max([len(children) * isinstance(value, list), *map(longest_list, children)])


def test_a_replay_that_ends_gets_its_last_verdicts_out_and_no_samples_or_spectrum(tmp_path, broker):
    content = settings(
        tmp_path, broker.url, sources=replay(tmp_path, 90, backdate_s=100), reporting={},
        commissioning={"records": 15, "duration_s": 15},
    )  # fmt: skip
    with Receiver(broker.url) as cloud, edge_process(tmp_path, content, "--until-done") as edge:
        assert edge.child.wait(120) == 0
        wait_until(lambda: not cloud.statuses[-1].online)
        assert all(json.loads(line)["service"] == "edge" for line in edge.log.read_text().splitlines())
    assert cloud.counted() == 90
    last = max(cloud.reports, key=lambda report: report.measured_at)
    assert (last.readings[0].faults[0].type, last.readings[0].basis) == ("oil_whirl", "baseline")
    assert {report.manifest for report in cloud.reports} <= {m.version for m in cloud.of_kind("manifest")}
    assert max(longest_list(json.loads(text)) for text in cloud.texts) <= 8
    assert max(map(len, cloud.texts)) < 3000


def test_kill_9_fires_the_will_and_a_restart_counts_no_record_twice_and_skips_none(tmp_path, broker):
    content = settings(tmp_path, broker.url, sources=replay(tmp_path, 150, interval_s=0.02))
    with Receiver(broker.url) as cloud, edge_process(tmp_path, content, "--until-done") as edge:
        wait_until(lambda: cloud.counted() >= 10 and cloud.statuses, interval_s=0.005)
        edge.kill()
        wait_until(lambda: not cloud.statuses[-1].online)
        edge.start()
        assert edge.child.wait(120) == 0
    assert cloud.counted() == 150


def test_booting_with_the_broker_down_buffers_and_nothing_around_a_link_loss_vanishes(tmp_path, broker):
    with Receiver(broker.url) as cloud:
        broker.kill()
        with running_agent(settings(tmp_path, broker.url)) as agent:
            wait_until(lambda: agent.status().backlog > 3)
            for outage in (True, False):
                broker.start()
                wait_until(lambda: agent.uplink.client.connected and agent.status().backlog == 0)
                if outage:
                    broker.kill()
                    wait_until(lambda: agent.status().backlog > 3)
            agent.sources[0].feed.stopping.set()
            agent.sources[0].join()
            wait_until(
                lambda: not agent.intake.bytes and 2 * cloud.counted() == agent.pipeline.counts["readings"]
            )
    assert len(cloud.reports) > 6


def test_lost_receipts_mean_resending_under_the_same_id_and_a_new_epoch_resends_everything(tmp_path, broker):
    with (
        Receiver(broker.url, receipting=False) as cloud,
        running_agent(settings(tmp_path, broker.url)) as agent,
    ):
        wait_until(lambda: max(cloud.arrivals.values(), default=0) >= 2)
        wait_until(lambda: cloud.statuses[-1].oldest_unreceipted_s)
        cloud.receipting = True
        wait_until(lambda: agent.status().backlog == 0)
        before = set(cloud.stored)
        cloud.stored, cloud.epoch = {}, "restored"
        wait_until(lambda: before <= set(cloud.stored))


def test_a_new_fault_goes_ahead_of_seven_days_of_backlog_which_then_drains(tmp_path, broker):
    (tmp_path / "data").mkdir()
    week = [report("change" if minute % 50 == 0 else "summary", 60 * minute) for minute in range(7 * 1440)]
    with closing(Outbox(tmp_path / "data" / "outbox.sqlite", OutboxSettings(), Notices())) as outbox:
        outbox.add(week, {}, time.time())
    content = settings(tmp_path, broker.url, sources=WHIRLING, reporting={}, outbox={"resend_after_s": 3600})
    with Receiver(broker.url, receipting=False) as cloud:
        with running_agent(content):  # the window is full of backlog, and stays so
            fault = wait_until(lambda: [r for r in cloud.reports if r.readings[0].faults])
            assert len(cloud.stored) < 20
            cloud.receipting = True
        with running_agent(content | {"outbox": {}}) as agent:
            wait_until(lambda: agent.status().backlog == 0)
    assert fault[0].readings[0].faults[0].type == "oil_whirl"
    assert {old.id for old in week} <= set(cloud.stored)


def test_a_rejected_report_is_not_resent_and_junk_from_the_cloud_does_no_harm(tmp_path, broker):
    with Receiver(broker.url) as cloud, running_agent(settings(tmp_path, broker.url, outbox={})) as agent:
        cloud.refuses = lambda message: message.kind == "summary" and "K-1 belongs to another edge"
        wait_until(lambda: agent.uplink.counts["rejected"] and agent.status().backlog == 0)
        for channel in ("receipts", "commands"):
            cloud.client.publish(str(Topic("edge-1", channel)), b"junk")
        wait_until(lambda: len(cloud.statuses[-1].problems) == 2)
        assert "belongs to another edge" in cloud.statuses[-1].problems[0]
        cloud.refuses = lambda message: None
        wait_until(lambda: cloud.reports)


def test_a_desired_state_retained_while_the_edge_was_off_is_followed(tmp_path, broker):
    intent = MachineIntent(overhauled_at=datetime.now(UTC))
    with Receiver(broker.url) as cloud:
        topic = str(Topic("edge-1", "commands"))
        cloud.client.publish(topic, pack(DesiredState(machines={"K-1": intent})), qos=1, retain=True)
        with running_agent(settings(tmp_path, broker.url)):
            wait_until(lambda: [m for m in cloud.of_kind("manifest") if m.applied == {"K-1": intent}])


def test_a_disk_that_takes_no_writes_loses_no_report(tmp_path, broker):
    content = settings(tmp_path, broker.url, sources=replay(tmp_path, 200, interval_s=0.02))
    with Receiver(broker.url) as cloud, edge_process(tmp_path, content, "--until-done") as edge:
        wait_until(cloud.counted, interval_s=0.005)
        limits = resource.prlimit(edge.child.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(edge.child.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        wait_until(lambda: cloud.counted() == 200)
        assert any("cannot be written" in problem for status in cloud.statuses for problem in status.problems)
        resource.prlimit(edge.child.pid, resource.RLIMIT_FSIZE, limits)
        assert edge.child.wait(120) == 0
    with closing(Outbox(tmp_path / "data" / "outbox.sqlite", OutboxSettings(), Notices())) as outbox:
        assert outbox.marks("replay")["0 run.rwc"] == "200"


@pytest.mark.parametrize("killed", [False, True])
def test_an_edge_that_starts_on_a_read_only_folder_watches_on_from_its_marks(tmp_path, broker, killed):
    def allow(mode):
        for path in (data, *data.rglob("*")):
            path.chmod(mode | 0o111 * path.is_dir())

    data, (source,) = tmp_path / "data", replay(tmp_path, 6, backdate_s=60)
    with Receiver(broker.url) as cloud:
        with edge_process(tmp_path, settings(tmp_path, broker.url, sources=[source])) as edge:
            wait_until(lambda: cloud.counted() == 6)
            edge.kill() if killed else edge.stop()
        played_until = max(report.measured_at for report in cloud.reports).isoformat()
        allow(0o444)
        content = settings(tmp_path, broker.url, sources=[source, *WHIRLING])
        edge = edge_process(tmp_path, content)
        edge.command[:0] = ["setpriv", "--bounding-set=-dac_override"] * (os.getuid() == 0)
        with edge:
            wait_until(lambda: cloud.of_kind("change"))
            config = EdgeConfig.model_validate(content)
            assert "cannot be written" in " ".join(fetch_view(config).status.problems)
            allow(0o644)
            wait_until(lambda: "outbox" not in " ".join(fetch_view(config).status.problems))
            assert edge.stop() == 0
    with closing(Outbox(data / "outbox.sqlite", OutboxSettings(), Notices())) as outbox:
        assert outbox.marks("simulator") and outbox.marks("replay")["played until"] == played_until


def test_the_edge_opens_no_connection_except_to_its_broker_and_stops_cleanly(tmp_path, broker):
    content = settings(tmp_path, broker.url, sources=WHIRLING, reporting={})
    with Receiver(broker.url) as cloud, edge_process(tmp_path, content, start=("-c", AUDITED)) as edge:
        wait_until(lambda: cloud.of_kind("change"))
        sockets = psutil.Process(edge.child.pid).net_connections()  # native libraries' too
        assert {s.raddr.port for s in sockets if s.raddr} - {s.laddr.port for s in sockets} == {broker.port}
        metrics = local(tmp_path, "/metrics").text
        judged = float(metrics.split("\nrotorwatch_edge_readings_total ")[1].split()[0])
        assert edge.stop() == 0
        assert 2 * cloud.counted() >= judged
    calls = (tmp_path / "edge.yaml.sockets").read_text().splitlines()
    assert f"socket.connect ('127.0.0.1', {broker.port})" in calls
    assert all("127.0.0.1" in call and "gethostby" not in call for call in calls if "bind" not in call)
    assert len([call for call in calls if "connect" in call]) <= 2  # the other is paho's wake-up pair


def test_a_second_agent_on_the_same_data_is_refused(tmp_path):
    config = EdgeConfig.model_validate(settings(tmp_path))
    with Agent(config), pytest.raises(InputError, match="another edge agent"):
        Agent(config)


def test_a_replay_goes_past_a_bad_file_and_ends_by_naming_it(tmp_path, broker):
    (source,) = replay(tmp_path, 6, backdate_s=60)
    (tmp_path / "empty.csv").touch()
    content = settings(tmp_path, broker.url, sources=[{**source, "files": ["empty.csv", *source["files"]]}])
    with Receiver(broker.url) as cloud, edge_process(tmp_path, content, "--until-done") as edge:
        assert edge.child.wait(120) == 2
        assert edge.log.read_text().endswith("empty.csv: the file is empty\n")
    assert cloud.counted() == 6


def test_an_edge_that_gives_only_an_address_connects_to_the_broker_of_serve(tmp_path):
    with (
        embedded_broker(0) as embedded,
        running_agent(settings(tmp_path, broker={"url": embedded.url})) as agent,
    ):
        assert agent.uplink.client.wait_until_connected(30)
