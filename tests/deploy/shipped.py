"""What `deploy/` ships, run as processes on loopback: only paths and ports are translated."""

import json
import os
import re
import subprocess
from pathlib import Path

from typer.testing import CliRunner

from rotorwatch_cloud.deploy import cli
from tests.servers.fixtures import need
from tests.servers.processes import Process, free_port, listening

ROOT = Path(__file__).parents[2]


def deploy(*words):
    return CliRunner().invoke(cli.app, [str(word) for word in words], catch_exceptions=False)


def translate(text, replacements):
    """All at once, so that no replacement is itself replaced."""
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), lambda found: str(replacements[found[0]]), text)


def offline_tool(program, *words, cwd):
    """Compose or Helm, with a home of their own and, as engine or cluster, only what does not exist there."""
    environment = {"HOME": str(cwd), "DOCKER_HOST": f"unix://{cwd}/none", "KUBECONFIG": f"{cwd}/none"}
    done = subprocess.run([need(program), *words], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compose_services(file, folder, *options):
    """As Compose itself resolves them, were the file in `folder`."""
    words = ["--file", file, "--project-directory", folder, *options, "config", "--format", "json"]
    return json.loads(offline_tool("docker-compose", *words, cwd=folder))["services"]


class ShippedBroker(Process):
    """deploy/broker's script, config and ACL. Edges use `port`, and ingest `inner_port`."""

    def __init__(self, certificates, port=None, command=("sh", "/etc/mosquitto/run.sh")):
        search_path = os.pathsep.join([str(need("mosquitto").parent), *os.get_exec_path()])
        super().__init__(port=port or free_port(), env={"PATH": search_path})
        self.inner_port = free_port()
        here = {
            "/etc/mosquitto": self.folder,
            "/etc/rotorwatch": certificates,
            "listener 8883": f"listener {self.port} 127.0.0.1",
            "listener 8884": f"listener {self.inner_port} 127.0.0.1",
        }
        if os.geteuid() == 0:  # or it would become a user who cannot read the test's files
            here["log_dest"] = "user root\nlog_dest"
        for file in (ROOT / "deploy" / "broker").iterdir():
            (self.folder / file.name).write_text(translate(file.read_text(), here))
        self.command = [translate(word, here) for word in command]

    def ready(self):
        return listening(self.inner_port)
