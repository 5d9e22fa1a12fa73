"""Finding the server programs that the tests run."""

import os
import shutil
from pathlib import Path

PRIVATE = Path(__file__).parents[2] / ".servers"
"""Where `python -m tests.servers` puts what it installs without root."""
NODE_OPCUA = "node-opcua-server@2.157.0"
"""An OPC UA server that shares no code with asyncua. Later ones need Node.js 22."""
NODE_MODULES = PRIVATE / "node" / "node_modules"

ALIASES = {
    "mosquitto": ("mosquitto",),
    "initdb": ("initdb",),
    "redis-server": ("redis-server", "valkey-server"),
    "chromium": ("chromium", "chromium-browser", "google-chrome", "chrome"),
    "docker-compose": ("docker-compose",),
    "helm": ("helm",),
    "node": ("node",),
    "npm": ("npm",),
    "node-opcua-server": (),
}
HOW_TO_GET = (
    "run `python -m tests.servers`, or install them yourself: "
    "`sudo apt-get install mosquitto postgresql redis-server chromium npm`, or "
    "`brew install mosquitto postgresql redis node` and `playwright install chromium`; "
    "conda-forge has `docker-compose` and `kubernetes-helm`"
)


class MissingProgram(RuntimeError):
    """A program that a test needs is not installed."""


def find(program: str) -> Path | None:
    """The program's real path, so that its siblings (`postgres`, `pg_dump`) lie beside it."""
    if program == "node-opcua-server":
        return NODE_MODULES if (NODE_MODULES / program).is_dir() else None
    folders = [
        *PRIVATE.glob("conda/*bin"),
        *os.get_exec_path(),
        "/usr/sbin",
        "/usr/local/sbin",
        "/opt/homebrew/sbin",
        *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
        "/usr/libexec/docker/cli-plugins",
        *PRIVATE.glob("browsers/chromium-*/chrome-linux*"),
    ]
    search_path = os.pathsep.join(map(str, folders))
    found = (shutil.which(name, path=search_path) for name in ALIASES.get(program, (program,)))
    path = next(filter(None, found), None)
    if path is None:
        return None
    return Path(path).resolve() if program == "initdb" else Path(path)


def require(program: str) -> Path:
    if path := find(program):
        return path
    raise MissingProgram(f"{program} was not found: {HOW_TO_GET}")
