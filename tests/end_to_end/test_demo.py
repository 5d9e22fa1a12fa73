import signal
import subprocess

import psutil

from tests.end_to_end.stack import ROTORWATCH, api_client
from tests.servers.processes import Process, free_port, running, wait_until


def _family(demo):
    """The demo's children, once its edge has started."""
    return wait_until(lambda: psutil.Process(demo.child.pid).children(recursive=True))


def test_the_demo_alerts_by_itself_goes_on_where_it_stopped_and_leaves_no_process_however_it_ends(tmp_path):
    port = free_port()
    command = [*ROTORWATCH, "demo", "--port", str(port), "--data-dir", tmp_path]
    elsewhere = {"ROTORWATCH_DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/not_for_the_demo"}
    with Process(command, port=port, env=elsewhere) as demo:
        token = (tmp_path / "token").read_text()
        assert (tmp_path / "token").stat().st_mode & 0o077 == 0
        second = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (second.returncode, second.stderr) == (
            2,
            f"rotorwatch: {tmp_path}: another demo is running in it\n",
        )

        with api_client(f"http://127.0.0.1:{port}", token) as api:
            first = wait_until(lambda: api.get("alerts").json()["items"], 200, interval_s=0.5)[-1]
            assert (first["machine"], first["fault"]) == ("K-101", "oil_whirl")
            assert len(api.get("machines").json()["items"]) == 9
            trip = wait_until(lambda: [a for a in api.get("alerts").json()["items"] if a["grade"] == 4], 200)
            assert [(alert["machine"], alert["fault"]) for alert in trip] == [("K-301", "imbalance")]

            for stop_signal, status in ((signal.SIGINT, 0), (signal.SIGKILL, -9), (signal.SIGTERM, 0)):
                demo.start()
                assert api.get(f"alerts/{first['id']}").json()["fault"] == "oil_whirl"
                family = _family(demo)
                assert demo.stop(stop_signal) == status, demo.log.read_text()
                wait_until(lambda family=family: not any(map(running, family)), 60 if status else 0)
        assert f"http://127.0.0.1:{port}" in demo.log.read_text()
        assert "Traceback" not in demo.log.read_text()


def test_the_demo_ends_by_itself_after_its_duration(tmp_path):
    command = [*ROTORWATCH, "demo", "--port", "0", "--data-dir", tmp_path, "--duration", "0.5"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False, timeout=120)
    assert (ended.returncode, ended.stderr) == (0, "")
