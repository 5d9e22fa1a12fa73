"""`rotorwatch deploy`."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer
from pydantic import BaseModel

from rotorwatch.cli.signal_options import command_app
from rotorwatch.config import load_config
from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import is_loopback
from rotorwatch.protocol.topics import EdgeName
from rotorwatch_cloud.deploy import enrolment
from rotorwatch_cloud.deploy.authority import CERTIFICATE_DAYS, holder
from rotorwatch_cloud.deploy.installation import Installation

if TYPE_CHECKING:
    from rotorwatch_cloud.deploy.containers import EdgeContainer

app, edge_app = command_app(), command_app()
app.info.help = "Prepare an installation, enrol edges, and manage their containers."
app.add_typer(edge_app, name="edge", help="Start, upgrade or roll back an edge's container on a Docker host.")

FOLDER = Path("installation")
Folder = Annotated[Path, typer.Option(help="Holds the installation's secrets and certificates.")]
Days = Annotated[int, typer.Option(min=1, max=3660, help="How long the certificate lasts.")]
Port = Annotated[int | None, typer.Option(min=1, max=65_535, help="As published. It is remembered.")]
Engine = Annotated[
    str, typer.Option("--engine", metavar="URL", help="ssh://user@host, unix:///PATH or tcp://host:2376.")
]
EngineTls = Annotated[
    Path | None, typer.Option(help="For tcp://: a folder with ca.pem, cert.pem and key.pem.")
]
Mounts = Annotated[
    list[str] | None,
    typer.Option("--mount", metavar="HOST:CONTAINER", help="A folder of the host's, such as for exports."),
]
Patience = Annotated[float, typer.Option("--wait", min=0, help="Seconds to wait for it to be healthy.")]


@contextmanager
def _files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


@app.command()
def init(
    host: Annotated[
        list[str] | None, typer.Option(help="A name or address of the server, for its certificates.")
    ] = None,
    https_port: Port = None,
    broker_port: Port = None,
    simulated_plant: Annotated[bool, typer.Option("--simulated-plant", help="Enrol one too.")] = False,
    folder: Folder = FOLDER,
) -> None:
    """Generate the server's secrets and certificates. Run again, it renews those that are due."""
    with _files():
        installation = Installation.prepare(
            folder, host or (), https_port=https_port, broker_port=broker_port
        )
        if simulated_plant:
            enrolment.enrol_simulated_plant(installation)
    typer.echo(
        f"Dashboard: {installation.url}, as admin with the password in {folder / 'admin' / 'password'}\n"
        f"Edges:     {installation.broker_url}\n"
        f"Browsers should trust {folder / 'authority' / 'ca.pem'}"
    )


@app.command()
def enrol(
    name: str,
    time_zone: Annotated[str, typer.Option(help="Of source times that state none, such as Europe/Berlin.")],
    plant: Annotated[Path | None, typer.Option(help="Its machines and points, to put in the bundle.")] = None,
    days: Days = CERTIFICATE_DAYS,
    folder: Folder = FOLDER,
) -> None:
    """Issue an edge's certificate and config bundle."""
    with _files():
        installation = Installation(folder)
        bundle = enrolment.enrol(installation, name, time_zone, plant, days)
    to_do = "its sources to edge.yaml" + ("" if plant else " and its machines as plant.yaml")
    typer.echo(f"The bundle is {bundle}, for {installation.broker_url}. Add {to_do}.")


@app.command()
def renew(name: str, days: Days = CERTIFICATE_DAYS, folder: Folder = FOLDER) -> None:
    """Put a new certificate and key in an edge's bundle. The old ones work until they expire."""
    with _files():
        bundle = enrolment.renew(Installation(folder), name, days)
    typer.echo(f"Renewed. Restart the edge with cert.pem and key.pem from {bundle}.")


@app.command()
def revoke(
    name: str,
    superseded: Annotated[bool, typer.Option("--superseded", help="Spare the one in its bundle.")] = False,
    folder: Folder = FOLDER,
) -> None:
    """Revoke an edge's certificates. The shipped broker drops it within seconds."""
    with _files():
        count = enrolment.revoke(Installation(folder), name, keep_newest=superseded)
    typer.echo(f"{count} revoked. A broker of your own needs {folder / 'broker' / 'crl.pem'} and a restart.")


@app.command()
def edges(folder: Folder = FOLDER) -> None:
    """List the edges' certificates that are not revoked, and when each expires."""
    with _files():
        for certificate in enrolment.edge_certificates(Installation(folder)):
            typer.echo(f"{certificate.not_valid_after_utc:%F}  {holder(certificate)}")


class _BundleConfig(BaseModel):
    """The keys of an edge's config that its container depends on. The agent checks the rest."""

    name: EdgeName
    data_dir: str = "data"


def _bundle(folder: Path, name: str) -> bytes:
    from rotorwatch_cloud.deploy.containers import packed_bundle

    config = load_config(folder / "edge.yaml", _BundleConfig)
    if config.name != name:
        raise InputError(f"{folder} is the bundle of {config.name}, not of {name}")
    if config.data_dir.rstrip("/") != enrolment.DATA_DIR:
        raise InputError(f"{folder / 'edge.yaml'}: data_dir must be {enrolment.DATA_DIR}, the data volume")
    with _files():
        return packed_bundle(folder)


@contextmanager
def _container(name: str, url: str, tls: Path | None, patience_s: float) -> Iterator["EdgeContainer"]:
    """Only the engine that was named: DOCKER_HOST and the default socket are never used."""
    import docker
    from docker.errors import DockerException

    from rotorwatch_cloud.deploy.containers import EdgeContainer, Unhealthy

    try:
        address = urlsplit(url)
        if address.scheme not in ("ssh", "unix", "tcp") or not (address.hostname or address.path.strip("/")):
            raise InputError("--engine: give ssh://user@host, unix:///PATH or tcp://host:2376")
        if address.scheme == "tcp" and not (tls or is_loopback(address.hostname or "")):
            raise InputError(f"{address.hostname} is not this machine, so give --engine-tls, or use ssh://")
        proof = tls and docker.TLSConfig((f"{tls}/cert.pem", f"{tls}/key.pem"), f"{tls}/ca.pem", verify=True)
        with closing(docker.DockerClient(url, tls=proof or False, use_ssh_client=True)) as engine:
            yield EdgeContainer(engine, name, patience_s)
    except Unhealthy as error:
        typer.echo(f"rotorwatch: {name}: {error}", err=True)
        raise typer.Exit(1) from error
    except InputError:
        raise
    except (DockerException, OSError, ValueError) as error:
        raise InputError(f"{url}: {getattr(error, 'explanation', None) or error}") from error


@edge_app.command()
def start(
    name: str,
    engine: Engine,
    image: Annotated[str, typer.Option(help="Pulled if the host lacks it.")],
    bundle: Annotated[Path | None, typer.Option(help="Default: installation/edges/NAME.")] = None,
    mounts: Mounts = None,
    wait_s: Patience = 120,
    engine_tls: EngineTls = None,
) -> None:
    """Start an edge with its bundle, on a data volume that is kept for good."""
    packed = _bundle(bundle or FOLDER / "edges" / name, name)
    with _container(name, engine, engine_tls, wait_s) as container:
        container.start(image, packed, mounts or ())
    typer.echo(f"{name} is running.")


@edge_app.command()
def upgrade(
    name: str,
    engine: Engine,
    image: Annotated[str | None, typer.Option(help="Default: the one that it runs.")] = None,
    bundle: Annotated[Path | None, typer.Option(help="Default: the one that it has.")] = None,
    mounts: Mounts = None,
    wait_s: Patience = 120,
    engine_tls: EngineTls = None,
) -> None:
    """Change an edge's image, bundle or mounts. If the result is not healthy, it rolls back and exits 1."""
    if not (image or bundle or mounts):
        raise InputError("give what should change: --image, --bundle or --mount")
    packed = _bundle(bundle, name) if bundle else None
    with _container(name, engine, engine_tls, wait_s) as container:
        container.upgrade(image, packed, mounts or ())
    typer.echo(f"{name} is upgraded.")


@edge_app.command()
def roll_back(name: str, engine: Engine, wait_s: Patience = 120, engine_tls: EngineTls = None) -> None:
    """Go back to the image, bundle and mounts from before the last upgrade."""
    with _container(name, engine, engine_tls, wait_s) as container:
        container.roll_back()
    typer.echo(f"{name} is rolled back.")
