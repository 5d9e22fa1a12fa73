"""Real servers on free loopback ports. Each is a context manager, so benchmarks need no pytest."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.servers.programs import require


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(predicate, timeout_s=90.0, what="", interval_s=0.05):
    """Poll until `predicate()` is true, and return its value."""
    deadline = time.monotonic() + timeout_s
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s:g} s for {what or predicate}")
        time.sleep(interval_s)
    return value


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def running(process: psutil.Process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Process:
    """A child that can be killed and started again. It is ready once `port`, if it has one, answers."""

    def __init__(self, command=(), *, port=None, env=None):
        self.command, self.port, self.env = list(command), port, env or {}
        self.folder = Path(tempfile.mkdtemp(prefix="rotorwatch-test-"))
        self.log = self.folder / "output.log"
        self.account = {}
        self.child = None

    @property
    def alive(self):
        return self.child is not None and self.child.poll() is None

    def ready(self):
        return self.port is None or listening(self.port)

    def start(self, wait=True):
        if not self.alive:
            with self.log.open("ab") as log:
                self.child = subprocess.Popen(
                    [str(word) for word in self.command],
                    env=os.environ | self.env,
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    **self.account,
                )
        if wait:
            wait_until(lambda: not self.alive or self.ready(), what=self.command[0], interval_s=0.02)
            if not self.alive:
                raise RuntimeError(f"{self.command} did not start:\n{self.log.read_text()[-4000:]}")
        return self

    def kill(self):
        """`kill -9`, to its children too."""
        if not self.alive:
            return
        parent = psutil.Process(self.child.pid)
        parent.suspend()
        family = [parent, *parent.children(recursive=True)]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.child.wait()
        wait_until(lambda: not any(map(running, family)), interval_s=0.01)

    @contextmanager
    def frozen(self):
        """It and its children stand still, while the kernel keeps their sockets open."""
        parent = psutil.Process(self.child.pid)
        parent.suspend()
        family = parent.children(recursive=True)
        try:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.suspend()
            yield
        finally:
            for member in (*family, parent):
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    def stop(self, stop_signal=signal.SIGTERM):
        """Ask it to end, and return its exit status."""
        self.child.send_signal(stop_signal)
        return self.child.wait(60)

    def close(self):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()


class Mosquitto(Process):
    """Anonymous and plain, unless `config` gives a whole config file that listens on `port`."""

    def __init__(self, config: str | None = None, *, port=None):
        program = require("mosquitto")
        super().__init__(port=port or free_port())
        self.url = f"mqtt://127.0.0.1:{self.port}"
        config = config or f"listener {self.port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
        # Started as root, it would become a user who cannot read the test's files.
        stay_root = "user root\n" if os.geteuid() == 0 else ""
        self.config_path = self.folder / "mosquitto.conf"
        self.config_path.write_text(stay_root + config)
        self.command = [program, "-c", self.config_path]


class Redis(Process):
    def __init__(self):
        program = require("redis-server")
        port = free_port()
        super().__init__([program, "--bind", "127.0.0.1", "--port", port, "--save", ""], port=port)
        self.url = f"redis://127.0.0.1:{port}"


class Postgres(Process):
    """`settings` are server settings, such as `fsync="off"`. `bin` holds `pg_dump` and its kin.

    With `standby_of`, it is a streaming copy of that server until `promote`.
    """

    def __init__(self, standby_of=None, **settings):
        self.bin = require("initdb").parent
        super().__init__(port=free_port())
        if os.geteuid() == 0:  # Postgres refuses to run as root
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        make = [self.bin / "initdb", "-A", "trust", "-E", "UTF8", "--locale=C"]
        if standby_of:
            make = [self.bin / "pg_basebackup", "-h", "127.0.0.1", "-p", str(standby_of.port), "-Rc", "fast"]
        subprocess.run(
            [*make, "-D", "data", "-U", "rotorwatch", "--no-sync"],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.account,
        )
        settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        options = [f"--{name}={value}" for name, value in settings.items()]
        self.command = [self.bin / "postgres", "-D", "data", "-p", self.port, *options]
        self.url = self._url("postgres")

    def _url(self, database):
        return f"postgresql://rotorwatch@127.0.0.1:{self.port}/{database}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            return connection.execute(statement)

    def ready(self):
        import psycopg

        with suppress(psycopg.OperationalError):
            return self._execute("SELECT 1") is not None
        return False

    def new_database(self):
        """Create an empty database, make it `url`, and return that."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name}")
        self.url = self._url(name)
        return self.url

    def promote(self):
        self._execute("SELECT pg_promote()")

    def set_read_only(self, read_only):
        """What a managed server does when its disk is full."""
        import psycopg

        writable = "-c default_transaction_read_only=off"
        with psycopg.connect(self._url("postgres"), autocommit=True, options=writable) as connection:
            connection.execute(f"ALTER SYSTEM SET default_transaction_read_only = {read_only}")
            connection.execute("SELECT pg_reload_conf()")
        shown = "SELECT current_setting('transaction_read_only')::bool"
        wait_until(lambda: self._execute(shown).fetchone()[0] == read_only)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)")

    def close(self):
        if self.alive:
            self.stop(signal.SIGQUIT)  # unlike kill -9, this frees its shared memory
        super().close()
