import asyncio
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from asyncua import ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.permission_rules import User, UserRole
from cryptography.x509.oid import ExtendedKeyUsageOID

from rotorwatch.simulation.racks.opcua import Player
from rotorwatch.simulation.racks.rack import Place
from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, assert_same_diagnosis, radial_readings, whirling
from tests.servers.processes import free_port, wait_until

START = datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC)
PATIENT = {"timeout_s": 60, "gather_s": 60}


def at(second):
    return START + timedelta(seconds=second)


def recorded(rig):
    return [capture for capture in rig.captures if capture.waveforms]


def play(rack, rig, second):
    rack.play(second, at(second))
    wait_until(lambda: any(capture.measured_at == at(second) for capture in recorded(rig)))


def test_waveforms_keep_their_verdict_source_time_and_status_and_none_comes_twice(tmp_path):
    place = Place(free_port())
    with SourceRig(PLANT, Player(whirling(), place).source() | PATIENT, tmp_path) as rig:
        with Player(whirling(), place) as rack:
            play(rack, rig, 1)
            rack.play(2, at(2))
            play(rack, rig, 3)
        wait_until(lambda: rig.supervisor.problem)
        with Player(whirling(), place) as rack:
            rack.play(3, at(3))
            rig.feed.heard_at = None
            wait_until(lambda: rig.feed.heard_at)
            play(rack, rig, 4)
            for axis, code in (("X", "BadSensorFailure"), ("Y", "UncertainLastUsableValue")):
                status = ua.StatusCode(getattr(ua.StatusCodes, code))
                value = ua.DataValue(ua.Variant([1.0] * 1024, ua.VariantType.Float), status, at(5))
                node = ua.NodeId(f"points/VT-7{axis}/waveform", 2)
                rack.background.run(rack.server.write_attribute_value(node, value))
            wait_until(lambda: len(recorded(rig)) >= 5)
    *good, spoilt = recorded(rig)
    truth = [whirling().capture(second) for second in (1, 2, 3, 4)]
    assert [capture.measured_at for capture in good] == [at(1), at(2), at(3), at(4)]
    assert_same_diagnosis(radial_readings(good), radial_readings(truth))
    assert [c.status["VT-7X"].gap_v for c in good] == pytest.approx([c.status["VT-7X"].gap_v for c in truth])
    assert good[0].process == pytest.approx(truth[0].process)
    assert rig.rack.latest("K-7", "ZT-7")[0].position_um == pytest.approx(
        truth[-1].status["ZT-7"].position_um
    )
    assert [reading.reason for reading in radial_readings([spoilt])] == ["rack_not_ok", "stale"]


def test_an_encrypted_server_needs_the_right_certificate_and_password(tmp_path):
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    for name in ("server", "edge"):
        files = tmp_path / f"{name}.pem", tmp_path / f"{name}.der"
        asyncio.run(setup_self_signed_certificate(*files, f"urn:test:{name}", "localhost", uses, {}))

    class Users:
        def get_user(self, iserver, username=None, password=None, certificate=None):
            return User(role=UserRole.User) if (username, password) == ("edge", "right") else None

    class Secured(Player):
        async def secure(self, server):
            await server.load_certificate(tmp_path / "server.der")
            await server.load_private_key(tmp_path / "server.pem")
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
            server.iserver.set_user_manager(Users())

    (tmp_path / "server.crt").write_text(ssl.DER_cert_to_PEM_cert((tmp_path / "server.der").read_bytes()))
    (tmp_path / "edge.pem").rename(tmp_path / "edge.key")
    security = {"cert_file": "edge.der", "key_file": "edge.key", "server_cert_file": "server.crt"}
    with Secured(whirling(), Place(free_port())) as rack:
        right = rack.source() | PATIENT | {"security": security, "username": "edge", "password": "right"}
        right["points"]["VT-7Y"]["waveform"] = "ns=2;s=misspelt"
        with SourceRig(PLANT, right, tmp_path) as rig:
            play(rack, rig, 1)
            assert rig.feed.problem == "node ns=2;s=misspelt: BadNodeIdUnknown"
        impostor = {"security": security | {"server_cert_file": "edge.der"}, "timeout_s": 1}
        for wrong in ({"password": "wrong"}, {"security": None}, impostor):
            with SourceRig(PLANT, right | wrong, tmp_path) as rig:
                wait_until(lambda: rig.supervisor.problem)
            assert not rig.captures
        with SourceRig(PLANT, right | {"security": security | {"cert_file": "edge.key"}}, tmp_path) as rig:
            assert "edge.key is not a certificate" in wait_until(lambda: rig.supervisor.problem)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"url": "opc.tcp://rack.invalid:4840"}, "give security"),
        ({"process": {"load": "Load"}}, "a node id looks like"),
        ({"points": {"VT-7X": {"waveform": "ns=2;i=1"}}}, "samples_per_rev or sample_rate_hz"),
    ],
)
def test_settings_that_are_unsafe_or_incomplete_are_refused(tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        SourceRig(PLANT, Player(whirling(), Place(1)).source() | change, tmp_path)
