import pytest
from pydantic import ValidationError

from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.inbox import Delivery, Inbox
from tests.protocol.certificates import TlsBroker
from tests.servers.processes import Mosquitto, wait_until


def client(url, name, protocol="5", **options):
    return MqttClient(BrokerSettings(url=url, protocol=protocol), client_id=name, **options)


def received(listener, count):
    deliveries = []
    wait_until(lambda: deliveries.extend(listener.receive(timeout_s=0.05)) or len(deliveries) >= count)
    return deliveries


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "mqtt://broker.invalid"}, "must start with mqtts://"),
        ({"url": "mqtts://broker.invalid"}, "give cert_file or username"),
        ({"url": "mqtt://127.0.0.1.invalid"}, "must start with mqtts://"),
        ({"url": "broker.invalid:8883"}, "must look like"),
        ({"url": "mqtts://me:secret@broker.invalid"}, "keys of their own"),
        ({"url": "mqtt://localhost", "cert_file": "a.pem"}, "need an mqtts"),
    ],
)
def test_off_loopback_nothing_is_unencrypted_or_anonymous(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        BrokerSettings(**settings)


def test_the_port_follows_the_scheme():
    assert BrokerSettings(url="mqtts://broker.invalid", username="me").port == 8883
    assert BrokerSettings(url="mqtt://[::1]").port == 1883


def test_a_missing_or_damaged_certificate_is_named(tmp_path):
    settings = BrokerSettings(url="mqtts://localhost", cert_file=tmp_path / "edge.pem")
    with pytest.raises(InputError, match=r"edge\.pem: No such file"):
        settings.tls_context()
    (tmp_path / "edge.pem").write_text("junk")
    with pytest.raises(InputError, match=r"edge\.pem: not a PEM"):
        settings.tls_context()


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_subscriptions_return_after_the_broker_does_and_nothing_queues_meanwhile(protocol):
    with Mosquitto() as broker, client(broker.url, "a", protocol, shared_subscriptions=["t/+"]) as a:
        assert a.wait_until_connected(60)
        broker.kill()
        wait_until(lambda: not a.connected)
        assert not a.publish("t/1", b"while down", qos=1)
        assert a.problem
        broker.start()
        wait_until(lambda: a.connections == 2)
        assert a.publish("t/1", b"after")
        assert received(a, 1) == [Delivery("t/1", b"after")]


def test_a_shared_subscription_deals_each_message_to_one_member(mosquitto):
    with (
        client(mosquitto.url, "a", shared_subscriptions=["t"]) as a,
        client(mosquitto.url, "b", shared_subscriptions=["t"]) as b,
    ):
        wait_until(lambda: a.connected and b.connected)
        for number in range(10):
            a.publish("t", b"%d" % number)
        assert sorted(int(d.payload) for d in received(a, 5) + received(b, 5)) == list(range(10))


def test_the_will_is_retained_after_a_polite_goodbye_too(mosquitto):
    with client(mosquitto.url, "edge", will=("will", b"gone")) as edge:
        assert edge.wait_until_connected(60)
    with client(mosquitto.url, "late", subscriptions=["will"]) as late:
        assert received(late, 1) == [Delivery("will", b"gone", retained=True)]


def test_tls_proves_both_sides_and_a_refusal_is_explained(tmp_path):
    with TlsBroker(tmp_path) as broker:
        good = broker.settings("edge-1")
        with MqttClient(BrokerSettings(**good), client_id="edge-1") as edge:
            assert edge.wait_until_connected(60)
            edge.publish("rotorwatch/v1/edge-2/status", b"x", qos=1)
            assert "Not authorized" in wait_until(lambda: edge.problem)
        for left_out, cause in (
            (("ca_file",), "CERTIFICATE_VERIFY"),
            (("cert_file", "key_file"), "certificate"),
        ):
            settings = BrokerSettings(**{key: value for key, value in good.items() if key not in left_out})
            with MqttClient(settings, client_id="stranger") as stranger:
                wait_until(lambda: stranger.tried)
                assert not stranger.connected
                assert cause in stranger.problem


def test_a_flooding_topic_delays_and_loses_only_its_own_messages():
    inbox = Inbox(max_bytes=50_000)
    for _ in range(1000):
        inbox.put(Delivery("flood", b"x" * 800))
    inbox.put(Delivery("quiet", b"fault"))
    assert [delivery.topic for delivery in inbox.take(3, 0)] == ["flood", "quiet", "flood"]
    assert len(inbox.take(1000, 0)) == 48
    assert inbox.dropped == 950
