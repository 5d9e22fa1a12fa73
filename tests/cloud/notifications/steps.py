"""The notifications service, stepped by hand."""

from rotorwatch_cloud.notifications import queue
from rotorwatch_cloud.notifications.service import alert_failing_routes, send_next


def add_route(rig, url, name="shift", **settings):
    response = rig.api.post("notification-routes", json={"name": name, "url": url, **settings})
    assert response.status_code == 201, response.text
    return response.json()


def notify(rig, after_s=0):
    """Let time pass, then do all that is due."""
    rig.now += after_s
    alert_failing_routes(rig.cloud)
    queue.route_new_entries(rig.cloud)
    for route_id in queue.routes_with_work(rig.cloud, ()):
        while send_next(rig.cloud, route_id):
            pass
