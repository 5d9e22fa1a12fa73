"""The notifications service, stepped by hand."""

import threading
from contextlib import contextmanager

from rotorwatch_cloud.notifications import queue, service
from rotorwatch_cloud.notifications.routing import tend_routes
from rotorwatch_cloud.notifications.summary import queue_summaries
from rotorwatch_cloud.runtime.cloud import Cloud


def add_route(rig, url, name="shift", **settings):
    response = rig.api.post("notification-routes", json={"name": name, "url": url, **settings})
    assert response.status_code == 201, response.text
    return response.json()


def change_route(rig, route, **settings):
    return rig.api.patch(f"notification-routes/{route['id']}", json=settings).raise_for_status().json()


def notify(rig, after_s=0):
    """Let time pass, then do all that is due."""
    rig.now += after_s
    tend_routes(rig.cloud)
    queue_summaries(rig.cloud)
    queue.route_new_entries(rig.cloud)
    for route_id in queue.routes_with_work(rig.cloud, ()):
        while service.send_next(rig.cloud, route_id, rig.cloud.settings.public_url):
            pass


def error_of_a_test(rig, url):
    """What the page says of a new route after its test message."""
    route = add_route(rig, url, f"route {len(rig.items('notification-routes'))}")
    rig.api.post(f"notification-routes/{route['id']}/test").raise_for_status()
    notify(rig)
    return rig.items("notification-routes")[-1]["error"]


@contextmanager
def replica(rig):
    stop = threading.Event()
    with Cloud(rig.cloud.settings, lambda: rig.now) as cloud:
        thread = threading.Thread(target=service.run, args=(cloud, stop))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
