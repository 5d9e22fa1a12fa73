"""Builds both images with buildah, with no engine or registry, and runs their entry points. Needs root.

python -m tests.benchmarks.images [--root FOLDER]

The base is a Debian root from debootstrap, made in FOLDER unless it is there already. It is given this
machine's pip settings and trusted authorities, as a site's own base image would be.
"""

import argparse
import json
import os
import shutil
import ssl
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.deploy.shipped import ROOT
from tests.edge.examples import MACHINE
from tests.servers.processes import Process, free_port, wait_until

SECONDS = 1800


class Buildah:
    """With a store of its own, so that nothing is left among the machine's images."""

    def __init__(self, folder):
        self.command = [
            "buildah",
            "--storage-driver=vfs",
            f"--root={folder}/store",
            f"--runroot={folder}/run",
        ]

    def __call__(self, *words):
        return subprocess.check_output([*self.command, *map(str, words)], text=True, timeout=SECONDS).strip()

    def make_base(self, root):
        if not root.exists():
            packages = "--include=python3-venv,ca-certificates"
            subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", root], check=True)
        shutil.copy(ssl.get_default_verify_paths().cafile, root / "etc/ssl/certs/ca-certificates.crt")
        if Path("/etc/pip.conf").exists():
            shutil.copy("/etc/pip.conf", root / "etc")
        container = self("from", "scratch")
        self("copy", "--quiet", container, root, "/")
        self("config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
        self("commit", "--quiet", "--rm", container, "base")

    def build(self, target):
        """Returns a container of the image, and the image's config."""
        options = ["--isolation=chroot", "--pull-never", "--format=docker", "--build-arg=BASE=base"]
        self("build", *options, f"--target={target}", f"--tag={target}", "--file=deploy/Dockerfile", ROOT)
        config = json.loads(self("inspect", "--type=image", target))["Docker"]["config"]
        return self("from", "--pull-never", target), config


def trial(buildah, target, stack, *options):
    """Runs the image's own command until its own health check says `ready`, and gives its table row."""
    container, config = buildah.build(target)
    inside = ["run", "--isolation=chroot", *options, container, "--"]
    process = stack.enter_context(Process([*buildah.command, *inside, *config["Entrypoint"], *config["Cmd"]]))

    def ready():
        assert process.alive, process.log.read_text()
        check = [*buildah.command, *inside, *config["Healthcheck"]["Test"][1:]]
        return subprocess.run(check, capture_output=True).stdout == b"ready\n"

    wait_until(ready, SECONDS, interval_s=3)
    packages = buildah(*inside, "pip", "list", "--format=freeze")
    megabytes = buildah(*inside, "du", "-sm", "/opt/rotorwatch").split()[0]
    user, torch = buildah(*inside, "id", "-u"), "yes" if "\ntorch==" in packages else "no"
    command = " ".join(config["Entrypoint"] + config["Cmd"])
    return f"| {target} | `{command}` | ready | {user} | {torch} | {megabytes} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=ROOT / "results" / "debian")
    root = parser.parse_args().root
    os.chdir(ROOT)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        buildah, broker_port = Buildah(folder), free_port()
        buildah.make_base(root)
        settings = {"HOST": "127.0.0.1", "PORT": free_port(), "EMBEDDED_BROKER_PORT": broker_port}
        rows = [trial(buildah, "cloud", stack, *(f"--env=ROTORWATCH_{k}={v}" for k, v in settings.items()))]

        for name in ("bundle", "data"):
            (folder / name).mkdir()
            os.chown(folder / name, 10001, 10001)
        config = {
            "name": "trial",
            "time_zone": "UTC",
            "data_dir": "/var/lib/rotorwatch",
            "broker": {"url": f"mqtt://127.0.0.1:{broker_port}", "protocol": "3.1.1"},
            "plant": {"machines": [MACHINE]},
            "sources": [{"type": "simulator"}],
        }
        (folder / "bundle" / "edge.yaml").write_text(yaml.safe_dump(config))
        mounts = f"--volume={folder}/bundle:/etc/rotorwatch", f"--volume={folder}/data:/var/lib/rotorwatch"
        rows.append(trial(buildah, "edge", stack, *mounts))
        print(
            "| image | its command | its health check | user | torch | MB above the base |",
            "| --- " * 6 + "|",
            *rows,
            sep="\n",
        )


if __name__ == "__main__":
    main()
