import time
from datetime import datetime

from rotorwatch import Plant
from rotorwatch.formats.packed import pack
from rotorwatch_backtest.run import backtest
from tests.backtest.history import PLANT, captures
from tests.cloud.rig import HOUR
from tests.end_to_end.stack import APART, Stack
from tests.servers.processes import free_port, wait_until

TOKEN = "t" * 16


def test_the_same_history_gives_the_same_alerts_in_a_backtest_and_live(
    postgres, mosquitto, redis_server, tmp_path
):
    history, port = captures(time.time() // 60 * 60 - 8 * HOUR), free_port()
    with Stack(postgres, mosquitto, redis_server, [" ".join(APART)]) as stack:
        edge = stack.edge(tmp_path, plant=PLANT, sources=[{"type": "http", "port": port, "token": TOKEN}])
        edge.port = port
        edge.start()
        for first in range(0, len(history), 60):
            part = history[first : first + 60]
            url, headers = (
                f"http://127.0.0.1:{port}/captures?durable=true",
                {"Authorization": f"Bearer {TOKEN}"},
            )
            stack.api.post(url, content=pack(part), headers=headers).raise_for_status()
            counted = 2 * (first + len(part))
            wait_until(lambda counted=counted: _counted(stack) == counted)
            stack.wait_until_idle()
        live = [stack.api.get(f"alerts/{alert['id']}").json() for alert in stack.items("alerts")]

    live.sort(key=lambda alert: alert["onset_at"])
    told = backtest(Plant(**PLANT), history).alerts
    assert len(told) == 3
    assert [
        (a.machine, a.condition, a.faults, a.peak_grade, a.opened_at, a.ended_at is None) for a in told
    ] == [
        (
            alert["machine"],
            alert["condition"],
            [alert["fault"]] if alert["fault"] else [],
            alert["peak_grade"],
            datetime.fromisoformat(alert["onset_at"]),
            alert["active"],
        )
        for alert in live
    ]


def _counted(stack):
    return sum(
        reading["count"]
        for point in stack.items("points")
        for reading in stack.items("readings", point_id=point["id"], limit=1000)
    )
