import json
import logging

import httpx
import pytest
from prometheus_client import CollectorRegistry, Gauge

from rotorwatch.errors import InputError
from rotorwatch.operation.logs import JsonFormatter
from rotorwatch.operation.server import OperationServer


def test_a_log_record_is_one_line_of_json_with_its_extra_fields():
    record = logging.makeLogRecord({"msg": "two\nlines \udcff", "levelname": "INFO", "machine": "K-1"})
    line = JsonFormatter("edge").format(record)
    assert "\n" not in line
    assert json.loads(line).items() >= {"service": "edge", "level": "info", "machine": "K-1"}.items()


def test_the_server_gives_metrics_health_and_readiness_and_names_a_taken_port():
    registry = CollectorRegistry()
    Gauge("backlog", "Waiting.", registry=registry).set(7)
    with (
        OperationServer("127.0.0.1", 0, ready=lambda: False, registry=registry) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{server.port}", trust_env=False) as http,
    ):
        assert "backlog 7.0" in http.get("/metrics").text
        assert [http.get(path).status_code for path in ("/healthz", "/readyz", "/other")] == [200, 503, 404]
        with pytest.raises(InputError, match=f"cannot listen on 127.0.0.1:{server.port}"):
            OperationServer("127.0.0.1", server.port)
