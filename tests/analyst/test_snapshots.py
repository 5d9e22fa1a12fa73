"""Waveforms leave an edge only if it opts in, and only that edge can send its machines'."""

import json
import socket
import threading
from datetime import datetime

import numpy as np
import pytest
from pydantic import ValidationError

from rotorwatch.formats.packed import pack, unpack
from rotorwatch.protocol import messages
from rotorwatch.protocol.snapshots import MAX_SNAPSHOT_BYTES, SnapshotHeader, upload_key
from rotorwatch_cloud.deploy.authority import Authority
from rotorwatch_cloud.health.retention import prune
from rotorwatch_cloud.snapshots import retention, uploads
from rotorwatch_edge.snapshot_settings import SnapshotSettings
from rotorwatch_edge.snapshots import sharing as sharing_module
from rotorwatch_edge.snapshots import upload
from tests.analyst.machine import RATED, Watched, capture
from tests.cloud.dashboard.browser import Site
from tests.cloud.rig import DAY, HOUR, Edge, Rig, train, utc

WHIRL = [(0.4375, 16.0)]


def kinds(rig, **filters):
    return [snapshot["kind"] for snapshot in rig.items("snapshots", **filters)]


def test_an_alert_has_the_waveforms_from_before_and_after_and_a_healthy_reference(sharing, rig, monkeypatch):
    monkeypatch.setattr(sharing_module, "GROWN_EVERY_S", 0)
    sharing.run(8, lines=WHIRL)
    sharing.pipeline.sharing.share()
    early = rig.items("snapshots", kind="alert")[-1]
    sharing.run(6, lines=WHIRL)
    sharing.pipeline.sharing.share()
    *_, grown, reference = sorted(
        rig.items("snapshots", alert_id=rig.alert.id), key=lambda s: (s["kind"], -s["id"])
    )
    assert (grown["id"], grown["captures"], reference["kind"]) == (
        early["id"],
        early["captures"] + 6,
        "reference",
    )
    captures = list(unpack(rig.api.get(f"snapshots/{grown['id']}/file").content))
    whirl = [4 * abs(np.fft.rfft(each.waveforms[0].samples)[14]) / 1024 for each in captures]
    assert [whirl[0], whirl[-1]] == pytest.approx([0, 16], abs=0.1)
    assert kinds(rig, machine_id=2) == []


@pytest.mark.parametrize("every_s", [0.3, 1.0, 30.0])
def test_the_capture_shown_first_has_the_fault_and_its_evidence(sharing, rig, every_s):
    rig.now = rig.now // 1 + 1.9
    sharing.run(5, every_s)
    sharing.run(16, every_s, lines=[(0.4375, 70.0)])  # over its limit, and so a change at once
    sharing.pipeline.sharing.share()
    first = rig.items("snapshots", kind="alert")[-1]
    spectrum = rig.items(f"snapshots/{first['id']}/plots", point_id=1)[0]
    marked = next(trace for trace in spectrum["figure"]["data"] if trace["name"] == "evidence")
    assert max(marked["y"]) == pytest.approx(70, abs=0.1)


def test_an_upload_is_encrypted_and_goes_only_to_a_server_that_the_edge_trusts(tmp_path, webhook):
    issued = Authority.create(tmp_path).issue("api", hosts=["127.0.0.1"])
    files = {"tls_cert_file": tmp_path / "api.pem", "tls_key_file": tmp_path / "api.key"}
    for path, content in zip(files.values(), (issued.certificate, issued.key), strict=True):
        path.write_bytes(content)
    with Rig(data_dir=tmp_path / "cloud", **files) as rig, Site(rig.cloud) as site:
        with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
            Watched(rig, tmp_path / "a", webhook, site.url).learn().pipeline.sharing.share()
        rig.api.post("notification-routes/1/remove")
        Watched(rig, tmp_path / "a", webhook, site.url, tmp_path / "ca.pem").learn().pipeline.sharing.share()
        assert kinds(rig) == ["reference"]


def test_capture_now_brings_the_next_capture_once(sharing, rig):
    assert rig.api.post("machines/1/capture").json()["requested_at"]
    sharing.exchange()
    sharing.run(3)
    sharing.pipeline.sharing.share()
    (taken,) = rig.items("snapshots", kind="request")
    assert taken["captures"] == 1
    assert datetime.fromisoformat(taken["at"]).timestamp() == pytest.approx(rig.now - 60, abs=1)
    assert rig.get("machines/1/recording")["requested_at"] is None


def longest_list_of_numbers(value):
    if isinstance(value, dict):
        value = list(value.values())
    elif isinstance(value, list) and all(isinstance(each, int | float) for each in value):
        return len(value)
    return max(map(longest_list_of_numbers, value), default=0) if isinstance(value, list) else 0


def test_with_snapshots_off_nothing_that_the_edge_sends_holds_a_sample(rig, tmp_path, webhook, monkeypatch):
    said, deliver = [], rig.deliver
    monkeypatch.setattr(rig, "deliver", lambda *sent, **more: said.extend(sent) or deliver(*sent, **more))
    watched = Watched(rig, tmp_path, webhook).learn()
    assert rig.api.post("machines/1/capture").status_code == 409
    watched.pipeline.follow(
        messages.DesiredState(captures={"K": utc(rig.now)})
    )  # as a cloud might all the same
    watched.run(10, lines=WHIRL)
    watched.sweep(RATED, 0, 40)
    threads = threading.active_count()
    watched.pipeline.sharing.start(threading.Event())
    assert (threading.active_count(), watched.pipeline.sharing.key, kinds(rig)) == (threads, None, [])

    assert any(getattr(message, "runs", None) for message in said) and watched.fault_alerts()
    texts = [messages.unpack(messages.pack(message)).decode() for message in said]
    assert max(longest_list_of_numbers(json.loads(text)) for text in texts) <= 2  # a gap's range
    assert max(len(word) for text in texts for word in text.split('"')) < 200  # nor is one encoded as text
    assert rig.get("machines/1/recording") == {
        "edge": "edge-1",
        "shares": False,
        "folder": "/data/recordings",
        "requested_at": None,
    }


def test_an_upload_that_hangs_delays_no_report(rig, tmp_path, webhook, monkeypatch):
    monkeypatch.setattr(sharing_module, "LOOK_EVERY_S", 0.01)
    stop = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as mute:
        watched = Watched(rig, tmp_path, webhook, f"http://127.0.0.1:{mute.getsockname()[1]}").learn()
        watched.pipeline.sharing.start(stop)
        with mute.accept()[0] as hanging:
            assert hanging.recv(3) == b"PUT"
            watched.run(10, lines=WHIRL)
            assert [alert.fault for alert in watched.fault_alerts()] == ["oil_whirl"]
            stop.set()


def test_a_snapshot_waits_while_the_cloud_refuses_or_the_days_allowance_is_used(sharing, rig):
    rig.now += 1
    rig.send(rig.edge.status(rig.now, upload_key="another"))
    with pytest.raises(OSError, match="401"):
        sharing.pipeline.sharing.share()
    sharing.run(10, lines=WHIRL)
    sharing.pipeline.sharing._bytes_today = 500e6 - 1
    with pytest.raises(OSError, match="max_mb_per_day"):
        sharing.pipeline.sharing.share()
    assert kinds(rig) == ["reference"]


@pytest.fixture
def door(rig):
    """Two edges with a machine each, and a way to upload as either."""
    for name, machine in (("edge-1", "K"), ("edge-2", "P")):
        edge = Edge(name, (train(machine),))
        rig.send(edge.status(rig.now, upload_key=upload_key(name)), edge.manifest(), edge=edge)

    def put(edge="edge-1", secret="edge-1", key="a", kind="alert", content=None):
        header = SnapshotHeader(machine="K", kind=kind, key=key, at=utc(rig.now)).model_dump_json().encode()
        content = pack([capture(np.random.default_rng(0), rig.now)]) if content is None else content
        rig.now += 1
        return rig.client(secret).put(f"uploads/{edge}", content=header + b"\n" + content).status_code

    return put


def test_only_a_machines_own_edge_uploads_for_it(rig, door):
    admin = rig.api.headers["Authorization"].removeprefix("Bearer ")
    assert [door(secret=secret) for secret in (None, "edge-2", upload_key("edge-1"), admin)] == [401] * 4
    assert door("edge-2", "edge-2") == 409
    claimant = Edge("edge-2", (train("K"),))
    rig.send(claimant.manifest(rig.now, "v2"), edge=claimant)
    assert door("edge-2", "edge-2") in (403, 409)
    assert kinds(rig) == []
    assert (door(), kinds(rig)) == (204, ["alert"])


def test_damaged_and_oversized_uploads_are_refused(rig, door):
    good = pack([capture(np.random.default_rng(0), rig.now)])
    assert [door(content=bad) for bad in (b"", b"no pack", good[:-4], good * 65)] == [422] * 4
    assert door(content=bytes(MAX_SNAPSHOT_BYTES)) == 413
    assert kinds(rig) == []


def test_rate_quota_and_age_are_limited_and_the_newest_reference_outlasts_them(rig, door, monkeypatch):
    monkeypatch.setattr(uploads, "HOURLY_BYTES", 5 * uploads.LEAST_CHARGE_BYTES)
    monkeypatch.setattr(retention, "MACHINE_BYTES", 20_000)
    assert [door(key=key, kind="alert" if key > "a" else "reference") for key in "abcdef"] == [204] * 5 + [
        429
    ]
    assert [snapshot["id"] for snapshot in rig.items("snapshots")] == [5, 4, 1]
    rig.now += HOUR
    assert door(key="f") == 204
    rig.now += 91 * DAY
    prune(rig.cloud, trust_clock=True)
    assert kinds(rig) == ["reference"]


def test_a_recording_too_large_to_send_keeps_the_captures_nearest_to_its_change(monkeypatch):
    monkeypatch.setattr(upload, "MAX_SNAPSHOT_BYTES", 45_000)
    header = SnapshotHeader(machine="K", kind="alert", key="a", at=utc(1e9 + 10))
    body = upload.snapshot_body(header, (capture(np.random.default_rng(0), 1e9 + s) for s in range(30)), None)
    assert [each.measured_at.timestamp() - 1e9 for each in unpack(body.partition(b"\n")[2])] == [
        8,
        9,
        10,
        11,
        12,
    ]


def test_the_address_may_be_pasted_and_must_be_encrypted_off_this_machine():
    for pasted in (" https://cloud.example:8000/#/fleet", "https://cloud.example:8000/api/v1/"):
        assert SnapshotSettings(url=pasted).url == "https://cloud.example:8000"
    for wrong in ("http://cloud.example", "cloud.example", "https://kim:secret@cloud.example", "https://a:b"):
        with pytest.raises(ValidationError):
            SnapshotSettings(url=wrong)
