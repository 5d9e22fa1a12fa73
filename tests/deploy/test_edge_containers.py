"""`rotorwatch deploy edge`, through the Docker SDK, against a stand-in for the engine."""

import io
import tarfile

import docker
import pytest

from rotorwatch.errors import InputError
from tests.deploy.engine import Engine
from tests.deploy.shipped import deploy


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("rotorwatch_cloud.deploy.containers._POLL_S", 0.01)
    deploy("init")
    deploy("enrol", "east", "--time-zone", "UTC")
    with Engine() as running:
        monkeypatch.setenv("DOCKER_HOST", running.url)
        yield running
        assert running.most_running <= 1


def edge(engine, verb, *options):
    return deploy("edge", verb, "east", "--engine", engine.url, *options)


def in_service(engine):
    """Its image, and the files in its bundle."""
    (container,) = engine.running
    assert container["Name"] == "/rotorwatch-edge-east"
    assert container["HostConfig"]["Binds"][0].startswith("rotorwatch-edge-east:/var/lib/rotorwatch")
    with tarfile.open(fileobj=io.BytesIO(engine.archives[container["Id"]])) as archive:
        assert {(member.uid, member.mode & 0o077) for member in archive} == {(10001, 0)}
        files = {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    return container["Image"].removeprefix("sha256:"), files


def test_upgrades_and_a_roll_back_keep_the_data_volume_and_whatever_was_not_changed(engine, tmp_path):
    assert edge(engine, "start", "--image", "edge:1", "--mount", "/srv/exports:/exports").exit_code == 0
    image, bundle = in_service(engine)
    assert (image, bundle["rotorwatch/key.pem"]) == (
        "edge:1",
        (tmp_path / "installation/edges/east/key.pem").read_bytes(),
    )
    assert edge(engine, "upgrade", "--image", "edge:2").exit_code == 0
    assert in_service(engine) == ("edge:2", bundle)

    deploy("renew", "east")
    assert edge(engine, "upgrade", "--bundle", "installation/edges/east").exit_code == 0
    image, renewed = in_service(engine)
    assert image == "edge:2" and renewed["rotorwatch/key.pem"] != bundle["rotorwatch/key.pem"]
    assert edge(engine, "roll-back").exit_code == 0
    assert in_service(engine) == ("edge:2", bundle)

    settings = engine.running[0]["HostConfig"]
    assert settings["Binds"][1:] == ["/srv/exports:/exports"]
    assert (settings["RestartPolicy"]["Name"], settings["CapDrop"]) == ("unless-stopped", ["ALL"])
    assert (len(engine.containers), engine.volumes) == (2, {"rotorwatch-edge-east"})


@pytest.mark.parametrize(
    ("tag", "cause"), [("crashes", "ended"), ("sick", "not healthy"), ("offline", "did not reach the broker")]
)
def test_an_upgrade_that_does_not_come_up_rolls_back_by_itself(engine, tag, cause):
    edge(engine, "start", "--image", "edge:1")
    edge(engine, "upgrade", "--image", "edge:2")
    result = edge(engine, "upgrade", "--image", f"edge:{tag}", "--wait", 3 if tag == "offline" else 60)
    assert result.exit_code == 1
    assert cause in result.output and "sources: unknown key" in result.output
    assert in_service(engine)[0] == "edge:2"
    edge(engine, "roll-back")
    assert in_service(engine)[0] == "edge:1"


def test_an_edge_that_had_no_broker_before_can_be_upgraded_without_one(engine):
    edge(engine, "start", "--image", "old:offline")
    assert edge(engine, "upgrade", "--image", "new:offline").exit_code == 0


@pytest.mark.parametrize(
    "request_", ["images/create", "PUT", "/stop", "/start", "rename.*previous", "rename.*edge-east"]
)
def test_an_upgrade_that_breaks_off_leaves_an_edge_running_and_can_be_repeated(engine, request_):
    edge(engine, "start", "--image", "edge:1")
    before, engine.breaks_at = in_service(engine)[1], request_
    with pytest.raises(InputError, match="broke down"):
        edge(engine, "upgrade", "--image", "edge:2")
    assert len(engine.running) == 1
    edge(engine, "upgrade", "--image", "edge:2")
    assert in_service(engine) == ("edge:2", before)


def test_a_mistake_is_named_and_stops_nothing(engine, tmp_path):
    with pytest.raises(InputError, match="there is no rotorwatch-edge-east"):
        edge(engine, "upgrade", "--image", "edge:1")
    assert edge(engine, "start", "--image", "edge:crashes").exit_code == 1
    assert engine.containers == {}
    edge(engine, "start", "--image", "edge:1")
    deploy("enrol", "west", "--time-zone", "UTC")
    (tmp_path / "edge.yaml").write_text("name: east\n")
    for words, cause in (
        (["start", "--image", "edge:2"], "already"),
        (["upgrade"], "what should change"),
        (["upgrade", "--image", "edge:absent"], "manifest unknown"),
        (["upgrade", "--bundle", "installation/edges/west"], "bundle of west"),
        (["upgrade", "--bundle", "."], "data_dir must be"),
        (["roll-back"], "no previous"),
    ):
        with pytest.raises(InputError, match=cause):
            edge(engine, *words)
    assert in_service(engine)[0] == "edge:1"


@pytest.mark.parametrize("url", ["", "unix://", "edge-host", "tcp://edge-host.invalid:2375"])
def test_an_engine_that_is_unnamed_or_remote_and_unencrypted_is_refused_before_any_connection(
    url, monkeypatch
):
    monkeypatch.setattr(docker, "DockerClient", lambda *_, **__: pytest.fail("it made a client"))
    with pytest.raises(InputError, match="--engine"):
        deploy("edge", "roll-back", "east", "--engine", url)
