from tests.end_to_end import ims
from tests.end_to_end.stack import APART, Stack


def test_the_ims_run_to_failure_is_one_bearing_alert(recordings, postgres, mosquitto, redis_server, tmp_path):
    with Stack(postgres, mosquitto, redis_server, [" ".join(APART)]) as stack:
        edge = stack.edge(tmp_path, "--until-done", **ims.edge_config(recordings, tmp_path)).start(wait=False)
        assert edge.child.wait(240) == 0, edge.log.read_text()
        stack.wait_until_idle()
        (alert,) = stack.items("alerts", condition="fault")
        (machine,) = stack.items("machines")
    assert (alert["fault"], alert["active"], alert["diagnosis"]["location"]["part"]) == (
        "outer_race",
        True,
        "bearing",
    )
    assert alert["grade"] >= 3
    assert machine["index"] <= 40
