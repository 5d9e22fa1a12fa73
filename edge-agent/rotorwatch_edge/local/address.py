"""How `edge status` finds the running agent."""

import socket
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from rotorwatch.errors import InputError
from rotorwatch.operation.folder_lock import is_held
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.host.storage import takes_writes
from rotorwatch_edge.local.view import View


def _host(config: EdgeConfig) -> str:
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(config.local.host, config.local.host)


def port_to_take(config: EdgeConfig) -> int:
    """Where no new port can be noted, the last one if it is free, so that the agent can still be found."""
    if not (config.local.port or takes_writes(config.data_dir)):
        with suppress(OSError, ValueError, OverflowError):
            socket.create_server((config.local.host, port := _noted_port(config))).close()
            return port
    return config.local.port


def _noted_port(config: EdgeConfig) -> int:
    return int((config.data_dir / "port").read_text())


def note_address(config: EdgeConfig, port: int) -> str:
    with suppress(OSError):  # a full disk must not stop the agent
        (config.data_dir / "port").write_text(str(port))
    host = _host(config)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def fetch_view(config: EdgeConfig) -> View:
    if not is_held(config.data_dir):  # the port that it last had may be another program's by now
        raise InputError(f"no edge agent is running on {config.data_dir}")
    try:
        port = config.local.port or _noted_port(config)
        with closing(HTTPConnection(_host(config), port, timeout=30)) as connection:
            connection.request("GET", "/status")
            return View.model_validate_json(connection.getresponse().read())
    except (OSError, HTTPException, ValueError) as error:
        raise InputError(f"the edge agent on {config.data_dir} does not answer yet") from error
