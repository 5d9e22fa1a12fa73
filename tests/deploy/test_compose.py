"""The compose file as Compose resolves it, with each service's own command and settings run as a process."""

import os
import ssl
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from rotorwatch.simulation.demo_plant import DEMO_PLANT
from rotorwatch_cloud.services import SERVICES
from tests.deploy.shipped import ROOT, ShippedBroker, compose_services, deploy, translate
from tests.end_to_end.stack import ROTORWATCH
from tests.servers.fixtures import need
from tests.servers.processes import Postgres, Process, free_port, wait_until

CLOUD_IMAGE = "rotorwatch-cloud"


@pytest.fixture
def services(tmp_path):
    folder = tmp_path / "installation"
    ports = "--https-port", free_port(), "--broker-port", free_port()
    deploy("init", "--host", "127.0.0.1", *ports, "--simulated-plant", "--folder", folder)
    options = "--env-file", folder / "cloud.env", "--profile", "simulated"
    return compose_services(ROOT / "docker-compose.yml", tmp_path, *options)


def test_only_https_and_mqtt_over_tls_are_published_and_no_container_gets_anothers_secrets(services):
    published = {(name, port["target"]) for name, each in services.items() for port in each.get("ports", ())}
    assert published == {("api", 8000), ("broker", 8883)}
    assert {name for name, each in services.items() if each.get("command") == ["serve", name]} == set(
        SERVICES
    )
    bound = [v["source"] for each in services.values() for v in each["volumes"] if v["type"] == "bind"]
    assert len(bound) == len(set(bound))
    assert not any(source.endswith(("installation", "authority", "edges")) for source in bound)


class Containers(ExitStack):
    """Stands in for the engine: a mount becomes a path, and a host name a port on loopback."""

    def __init__(self, services):
        super().__init__()
        self._services, self._volumes, self._addresses = services, {}, {}

    def here(self, name):
        mounts = {
            volume["target"]: self._volume(volume["source"])
            if volume["type"] == "volume"
            else volume["source"]
            for volume in self._services[name]["volumes"]
        }
        return mounts | self._addresses

    def _volume(self, name):
        if name not in self._volumes:
            holder = self._volumes[name] = Process()
            holder.folder.chmod(0o777)
            self.callback(holder.close)
        return self._volumes[name].folder

    def published_port(self, name):
        return int(self._services[name]["ports"][0]["published"])

    def command(self, name):
        return [translate(word, self.here(name)) for word in self._services[name]["command"]]

    def environment(self, name):
        return {
            key: translate(text, self.here(name)) for key, text in self._services[name]["environment"].items()
        }

    def run_postgres(self):
        """First what the image's entry point does with its POSTGRES_* settings."""
        server, settings = self.enter_context(Postgres(fsync="off")), self.environment("postgres")
        password = Path(settings["POSTGRES_PASSWORD_FILE"]).read_text().strip()
        with psycopg.connect(server.url, autocommit=True) as db:
            db.execute(f"ALTER ROLE {settings['POSTGRES_USER']} PASSWORD '{password}'")
            db.execute(f"CREATE DATABASE {settings['POSTGRES_USER']}")
        server.stop()
        (server.folder / "data" / "pg_hba.conf").write_text("local all all scram-sha-256\n")
        sockets = self.here("postgres")["/run/postgresql"]
        program, *options = self.command("postgres")
        server.command = [server.bin / program, *options, "-D", "data", "-k", sockets]
        server.ready = lambda: "ready " in (server.folder / "data" / "postmaster.pid").read_text()
        server.start(wait=False)
        wait_until((sockets / ".s.PGSQL.5432").exists)
        server.start()

    def run_redis(self):
        self.enter_context(Process([need("redis-server"), *self.command("redis")[1:]]))

    def run_broker(self):
        certificates, command = self.here("broker")["/etc/rotorwatch"], self._services["broker"]["entrypoint"]
        broker = self.enter_context(ShippedBroker(certificates, self.published_port("broker"), command))
        self._addresses = {
            "broker:8883": f"127.0.0.1:{broker.port}",
            "broker:8884": f"127.0.0.1:{broker.inner_port}",
        }

    def run_cloud(self, name):
        port = self.published_port(name) if "ports" in self._services[name] else free_port()
        environment = self.environment(name) | {"ROTORWATCH_PORT": str(port)}
        return self._run([*ROTORWATCH, *self.command(name)], environment)

    def run_edge(self, bundle):
        """In its data folder, as the image has it."""
        edge = self._run([*ROTORWATCH, "edge", "run", bundle / "edge.yaml"], {}, start=False)
        config = (bundle / "edge.yaml").read_text()
        (bundle / "edge.yaml").write_text(
            translate(config, {"/var/lib/rotorwatch": edge.folder} | self._addresses)
        )
        return edge.start(wait=False)

    def _run(self, command, environment, start=True):
        process = Process(command, env=environment)
        self.callback(process.close)
        return process.start(wait=False) if start else process


def health_check(process):
    assert process.alive, process.log.read_text()
    command = [sys.executable, "-S", ROOT / "deploy" / "probe.py"]
    return subprocess.run(command, cwd=process.folder, env=os.environ | process.env, capture_output=True)


def test_from_a_clean_folder_to_a_secured_cloud_a_first_edge_and_its_alerts(services, tmp_path):
    need("initdb")
    folder = tmp_path / "installation"
    (tmp_path / "plant.yaml").write_text(
        "machines: [{name: pump, shafts: [{rpm: 3000}], points: [{name: X}]}]"
    )
    options = "--time-zone", "UTC", "--plant", tmp_path / "plant.yaml", "--days", 10, "--folder", folder
    deploy("enrol", "east", *options)
    with (folder / "edges" / "east" / "edge.yaml").open("a") as config:
        config.write("  - {type: simulator, interval_s: 0.2, faults: {pump: [{type: oil_whirl}]}}\n")

    with Containers(services) as containers:
        containers.run_broker()
        containers.run_redis()
        containers.run_postgres()
        setup = containers.run_cloud("setup")
        assert setup.child.wait(120) == 0, setup.log.read_text()
        names = [name for name, each in services.items() if each["image"] == CLOUD_IMAGE and name != "setup"]
        running = [containers.run_cloud(name) for name in names]
        running += [containers.run_edge(folder / bundle) for bundle in ("edges/east", "simulated")]
        for process in running:
            wait_until(lambda p=process: health_check(p).stdout == b"ready\n", 240, interval_s=1)

        url = f"{services['api']['environment']['ROTORWATCH_PUBLIC_URL']}/api/v1"
        trust = ssl.create_default_context(cafile=folder / "authority" / "ca.pem")
        api = containers.enter_context(httpx.Client(base_url=url, verify=trust, trust_env=False, timeout=90))
        login = {"name": "admin", "password": (folder / "admin" / "password").read_text().strip()}
        api.headers["Authorization"] = f"Bearer {api.post('login', json=login).json()['token']}"

        def alerts():
            return {
                (alert["condition"], alert["machine"] or alert["edge"])
                for alert in api.get("alerts").json()["items"]
            }

        wait_until(lambda: alerts() >= {("fault", "pump"), ("certificate_expiring", "east")}, interval_s=0.5)
        count = len(DEMO_PLANT.machines) + 1  # and the pump
        wait_until(lambda: len(api.get("machines").json()["items"]) == count, interval_s=0.5)
        with psycopg.connect(containers.environment("api")["ROTORWATCH_DATABASE_URL"]) as db:
            watched = db.execute("SELECT name FROM certificates WHERE expires_at > 0").fetchall()
        assert sorted(watched) == [("ingest",), ("the API",), ("the broker",)]
        assert not any("Redis is away" in process.log.read_text() for process in running)
        for process in running:
            process.child.terminate()
        assert [process.child.wait(60) for process in running] == [0] * len(running)
