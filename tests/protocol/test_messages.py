import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.protocol.messages import MAX_MESSAGE_BYTES, STORED, pack, unpack
from rotorwatch.protocol.topics import Topic, parse_topic
from tests.edge.examples import manifest, report


@pytest.mark.parametrize("message", [report(), manifest()], ids=["report", "manifest"])
def test_a_message_survives_the_wire_and_fields_from_a_newer_edge_are_ignored(message):
    text = unpack(pack(message))
    assert STORED.validate_json(text) == message
    assert STORED.validate_json(b'{"novel": 1, ' + text[1:]) == message


@given(st.integers(0, 100))
def test_a_payload_that_is_cut_short_is_refused(length):
    with pytest.raises(ValueError, match="payload"):
        unpack(pack(report())[:length])


def test_a_payload_that_unpacks_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="unpacked"):
        unpack(zlib.compress(b" " * (MAX_MESSAGE_BYTES + 1), 1))


def test_only_our_own_topics_parse():
    assert parse_topic("rotorwatch/v1/edge-1/reports") == Topic("edge-1", "reports")
    for foreign in ("rotorwatch/v2/edge-1/reports", "rotorwatch/v1/edge-1/reports/x", "edge-1/reports"):
        assert parse_topic(foreign) is None
