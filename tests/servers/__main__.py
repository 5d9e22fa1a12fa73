"""`python -m tests.servers`: get whichever is missing of the servers, Chromium, Compose and Helm."""

import os
import shutil
import subprocess
import sys

from tests.servers.programs import ALIASES, HOW_TO_GET, NODE_MODULES, NODE_OPCUA, PRIVATE, find

DEBIAN = {
    "mosquitto": "mosquitto",
    "initdb": "postgresql",
    "redis-server": "redis-server",
    "chromium": "chromium",
    "node": "nodejs",
    "npm": "npm",
}
CONDA_FORGE = {
    "mosquitto": "mosquitto",
    "initdb": "postgresql",
    "redis-server": "valkey-server",
    "docker-compose": "docker-compose",
    "helm": "kubernetes-helm",
    "node": "nodejs",
    "npm": "nodejs",
}


def missing():
    return [program for program in ALIASES if not find(program)]


def run(*command, **environment):
    print("+", *command, flush=True)
    return subprocess.run(command, env=os.environ | environment, check=False).returncode == 0


def from_debian():
    """Only for root: nobody expects `make test` to use sudo."""
    packages = [DEBIAN[program] for program in missing() if program in DEBIAN]
    if packages and os.geteuid() == 0 and shutil.which("apt-get"):
        run("apt-get", "update", "-qq")
        run(
            "apt-get",
            "install",
            "-yqq",
            "--no-install-recommends",
            *packages,
            DEBIAN_FRONTEND="noninteractive",
        )


def from_conda_forge():
    tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
    packages = [CONDA_FORGE[program] for program in missing() if program in CONDA_FORGE]
    if tool and packages:
        prefix = PRIVATE / "conda"
        verb = "install" if (prefix / "conda-meta").is_dir() else "create"
        run(tool, verb, "-yq", "-p", str(prefix), "--override-channels", "-c", "conda-forge", *packages)


def from_playwright():
    if "chromium" in missing():
        browsers = str(PRIVATE / "browsers")
        run(
            sys.executable,
            "-m",
            "playwright",
            "install",
            "--no-shell",
            "chromium",
            PLAYWRIGHT_BROWSERS_PATH=browsers,
        )


def from_npm():
    if "node-opcua-server" in missing() and (npm := find("npm")):
        NODE_MODULES.mkdir(parents=True, exist_ok=True)
        options = "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", str(NODE_MODULES.parent)
        run(str(npm), "install", *options, NODE_OPCUA, PATH=f"{npm.parent}{os.pathsep}{os.environ['PATH']}")


def main():
    for install in (from_debian, from_conda_forge, from_playwright, from_npm):
        if missing():
            install()
    if not missing():
        return 0
    in_ci = os.environ.get("CI") == "true"
    outcome = "fail" if in_ci else "be skipped"
    print(f"Could not get {', '.join(missing())}; their tests will {outcome}. To fix: {HOW_TO_GET}.")
    return int(in_ci)


if __name__ == "__main__":
    sys.exit(main())
