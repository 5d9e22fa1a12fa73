import asyncio
import socket
import sqlite3
import ssl
from contextlib import contextmanager
from datetime import UTC, datetime
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from cryptography.x509.oid import ExtendedKeyUsageOID
from pydantic import ValidationError

from rotorwatch.formats import packed
from rotorwatch.simulation.racks.http import Player
from rotorwatch.simulation.racks.rack import Place
from rotorwatch_edge.sources import http
from tests.edge.agent_rig import running_agent, settings
from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, RPM, assert_same_diagnosis, radial_readings, whirling
from tests.servers.processes import free_port, listening, wait_until

TOKEN = "a-token-for-these-tests"
WHEN = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)
CAPTURE = whirling().capture(3.0, WHEN)


@contextmanager
def edge(folder, *, draining=True, **rig_settings):
    port = free_port()
    rig = SourceRig(
        PLANT, {"type": "http", "port": port, "token": TOKEN, "wait_s": 0.05}, folder, **rig_settings
    )
    if not draining:
        rig.draining.clear()
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        rig,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False, timeout=60
        ) as client,
    ):
        wait_until(lambda: listening(port))
        yield rig, client


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with edge(tmp_path_factory.mktemp("http")) as both:
        yield both


@pytest.mark.parametrize(
    ("query", "body"),
    [
        ({}, packed.pack([CAPTURE])),
        ({}, packed.to_json([CAPTURE])),
        ({}, packed.to_json([CAPTURE])[1:-1]),
        (
            {"point": ["VT-7X", "VT-7Y"], "rpm": RPM, "samples_per_rev": 32, "measured_at": WHEN.isoformat()},
            np.concatenate([waveform.samples for waveform in CAPTURE.waveforms]).tobytes(),
        ),
    ],
    ids=["packed", "json list", "json object", "bare float32"],
)
def test_every_form_gives_the_same_verdict(served, query, body):
    rig, client = served
    rig.captures.clear()
    reply = client.post("/captures", params=query | {"durable": "true"}, content=body)
    assert (reply.status_code, reply.json()) == (202, {"accepted": 1})
    assert rig.captures[0].measured_at == WHEN
    assert_same_diagnosis(radial_readings(rig.captures), radial_readings([CAPTURE]))


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", f"Basic {TOKEN}"])
def test_without_the_token_nothing_is_taken(served, header):
    reply = served[1].post("/captures", content=packed.pack([CAPTURE]), headers={"Authorization": header})
    assert reply.status_code == 401


@pytest.mark.parametrize(
    ("query", "body", "cause"),
    [
        ({}, b"", "JSON"),
        ({}, b"[" * 100_000, "JSON"),
        ({}, packed.pack([CAPTURE])[:-4], "cut short"),
        ({}, packed.pack([CAPTURE]) + packed.pack([CAPTURE]).replace(b"VT-7Y", b"VT-9Y"), "VT-9Y"),
        ({}, packed.to_json([CAPTURE]).replace(b'"um"', b'"g"'), "measures displacement"),
        ({}, b'{"machine": "\\u0001", "waveforms": []}', "name: String should match"),
        ({}, b'{"machine": "K", "waveforms": [], "measured_at": "noon"}', "measured_at: "),
        ({}, b'{"machine": "K", "waveforms": [], "status": {"X": {"gap": 1}}}', "gap: unknown key"),
        ({}, b'{"machine": "K", "waveforms": [], "process": {"load": "nan"}}', "process: "),
        ({"point": "VT-7X", "rpm": RPM}, bytes(4096), "samples_per_rev"),
        ({"point": "VT-7X", "samples_per_rev": 32, "rmp": RPM}, bytes(4096), "rmp: unknown key"),
        ({"point": "VT-7X", "samples_per_rev": 32}, bytes(4097), "4097 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_told_why_and_none_of_it_is_taken(served, query, body, cause):
    rig, client = served
    rig.captures.clear()
    reply = client.post("/captures", params=query, content=body)
    assert reply.status_code == 422
    assert cause in reply.json()["error"]
    client.post("/captures?durable=true", content=b"[]")
    assert not rig.captures


def test_an_oversized_body_is_refused_before_it_is_sent(served):
    head = f"POST /captures HTTP/1.1\r\nHost: edge\r\nAuthorization: Bearer {TOKEN}\r\n"
    with socket.create_connection(("127.0.0.1", served[0].settings.port), 60) as link:
        link.sendall(f"{head}Content-Length: {http.MAX_BODY_BYTES + 1}\r\n\r\n".encode())
        assert b" 413 " in link.recv(100)


def test_an_agent_that_is_behind_asks_to_be_tried_again_and_the_rack_loses_nothing(tmp_path):
    with edge(tmp_path, draining=False, max_bytes=1) as (rig, client):
        with Player(whirling(), Place(rig.settings.port, token=TOKEN)) as rack:
            rack.play(1.0, WHEN)
            reply = client.post("/captures", content=packed.pack([CAPTURE]))
            assert (reply.status_code, reply.headers["Retry-After"]) == (429, "1")
            rack.play(2.0, WHEN)
            rig.draining.set()
            wait_until(lambda: rig.captures)
            rack.play(3.0, WHEN)
            wait_until(lambda: len(rig.captures) >= 3 or rack.play(4.0, WHEN))
        expected = [whirling().capture(second) for second in (1.0, 2.0, 3.0)]
        assert_same_diagnosis(radial_readings(rig.captures[:3]), radial_readings(expected))


def test_with_a_certificate_it_speaks_tls(tmp_path):
    key, der, pem = (tmp_path / name for name in ("key.pem", "cert.der", "cert.pem"))
    asyncio.run(
        setup_self_signed_certificate(
            key, der, "urn:test", "localhost", [ExtendedKeyUsageOID.SERVER_AUTH], {}
        )
    )
    pem.write_text(ssl.DER_cert_to_PEM_cert(der.read_bytes()))
    trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trusting.load_verify_locations(pem)
    port = free_port()
    settings = {"type": "http", "port": port, "token": TOKEN, "cert_file": "cert.pem", "key_file": "key.pem"}
    with (
        SourceRig(PLANT, settings, tmp_path),
        httpx.Client(verify=trusting, trust_env=False, timeout=60) as client,
    ):
        wait_until(lambda: listening(port))
        headers = {"Authorization": f"Bearer {TOKEN}"}
        reply = client.post(
            f"https://localhost:{port}/captures", content=packed.pack([CAPTURE]), headers=headers
        )
    assert reply.status_code == 202


def test_plain_http_is_for_loopback_only():
    with pytest.raises(ValidationError, match="cert_file"):
        http.Settings(type="http", token=TOKEN, host="0.0.0.0")


def test_a_full_disk_fails_only_the_durable_push_and_its_repeats_count_once(tmp_path, monkeypatch):
    port = free_port()
    source = {"type": "http", "port": port, "token": TOKEN}
    headers, body = {"Authorization": f"Bearer {TOKEN}"}, packed.pack([CAPTURE])
    with (
        running_agent(settings(tmp_path, plant=PLANT, sources=[source])) as agent,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, trust_env=False) as client,
    ):
        wait_until(lambda: listening(port))
        with monkeypatch.context() as disk:
            error = sqlite3.OperationalError("database or disk is full")
            error.sqlite_errorcode = sqlite3.SQLITE_FULL
            for write in ("add", "absorb"):
                disk.setattr(agent.outbox._disk, write, Mock(side_effect=error))
            answers = [client.post("/captures?durable=true", content=body) for _ in range(12)]
            assert [answer.status_code for answer in answers] == [503] * 12
            once = agent.pipeline.counts["readings"]
            assert once == len(CAPTURE.status)
            assert client.post("/captures", content=packed.pack([whirling().capture(4.0)])).status_code == 202
            wait_until(lambda: agent.pipeline.counts["readings"] == 2 * once)
        agent.outbox.tend(WHEN.timestamp())
        assert client.post("/captures?durable=true", content=body).status_code == 202
        assert agent.pipeline.counts["readings"] == 2 * once
