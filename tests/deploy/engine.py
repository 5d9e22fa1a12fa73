"""A stand-in for a Docker engine on loopback: the Engine API's calls, states and status codes that we use.

It runs nothing. An image's tag says how its containers behave: `crashes`, `sick`, `offline`, or else well.
"""

import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class Refusal(Exception):
    """A status, and its message."""


class Engine(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"tcp://127.0.0.1:{self.server_address[1]}"
        self.images, self.containers, self.archives, self.volumes = set(), {}, {}, set()
        self.most_running = 0
        self.breaks_at = None
        """A pattern for one request to fail."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def running(self):
        return [each for each in self.containers.values() if each["State"]["Status"] == "running"]

    def answer(self, method, path, query, body):
        if self.breaks_at and re.search(self.breaks_at, f"{method} {path} {query}"):
            self.breaks_at = None
            raise Refusal(500, "the engine broke down")
        match method, *path.strip("/").split("/"):
            case "GET", "version":
                return 200, {"ApiVersion": "1.43", "MinAPIVersion": "1.24"}
            case "GET", "images", name, "json":
                return 200, {"Id": f"sha256:{self._image(name)}"}
            case "POST", "images", "create":
                if query["tag"] == "absent":
                    raise Refusal(404, "manifest unknown")
                self.images.add(f"{query['fromImage']}:{query['tag']}")
                return 200, {"status": "Downloaded newer image"}
            case "POST", "containers", "create":
                return 201, {"Id": self._create(query["name"], json.loads(body)), "Warnings": []}
            case _, "containers", key, *action:
                return self._act(self._container(key), method, "".join(action), query, body)
        raise Refusal(404, "page not found")

    def _image(self, name):
        if (name := name.removeprefix("sha256:")) not in self.images:
            raise Refusal(404, f"No such image: {name}")
        return name

    def _container(self, key):
        for container in self.containers.values():
            if key in (container["Id"], container["Name"][1:]):
                return container
        raise Refusal(404, f"No such container: {key}")

    def _free(self, name):
        if not re.fullmatch(r"[a-zA-Z0-9][a-zA-Z0-9_.-]+", name):
            raise Refusal(400, "Invalid container name")
        if any(container["Name"] == f"/{name}" for container in self.containers.values()):
            raise Refusal(409, f'Conflict. The container name "/{name}" is already in use')
        return f"/{name}"

    def _create(self, name, config):
        key, host_config = uuid.uuid4().hex, config.pop("HostConfig")
        self.containers[key] = {
            "Id": key,
            "Name": self._free(name),
            "Image": f"sha256:{self._image(config['Image'])}",
            "Config": config,
            "HostConfig": host_config,
            "RestartCount": 0,
            "State": {"Status": "created"},
        }
        self.volumes |= {bind.partition(":")[0] for bind in host_config["Binds"] if bind[0] != "/"}
        return key

    def _act(self, container, method, action, query, body):
        state = container["State"]
        running = state["Status"] in ("running", "restarting")
        match method, action:
            case "GET", "json":
                shown = json.dumps(container).encode()
                self._pass_time(container)
                return 200, shown
            case "POST", "start" | "stop" if running == (action == "start"):
                return 304, b""
            case "POST", "start":
                state.update(Status="running", Health={"Status": "starting", "Log": []})
                self.most_running = max(self.most_running, len(self.running))
            case "POST", "stop":
                state["Status"] = "exited"
            case "POST", "rename":
                container["Name"] = self._free(query["name"])
            case "PUT", "archive" if query["path"] == "/etc":
                self.archives[container["Id"]] = body
                return 200, b""
            case "GET", "archive" if query["path"] == "/etc/rotorwatch" and container["Id"] in self.archives:
                return 200, self.archives[container["Id"]]
            case "GET", "logs":  # frames of a stream's number and a length
                return 200, b"\2\0\0\0\0\0\0\x14sources: unknown key"
            case "DELETE", "":
                if running and query["force"] != "True":
                    raise Refusal(409, "You cannot remove a running container")
                del self.containers[container["Id"]]
            case _:
                raise Refusal(404, "not found")
        return 204, b""

    def _pass_time(self, container):
        state, tag = container["State"], container["Image"].rpartition(":")[2]
        if state["Status"] == "running" and tag == "crashes":
            state["Status"], container["RestartCount"] = "restarting", container["RestartCount"] + 1
        elif state["Status"] == "running":
            check = {"ExitCode": int(tag == "sick"), "Output": "waiting\n" if tag == "offline" else "ready\n"}
            state["Health"] = {"Status": "unhealthy" if tag == "sick" else "healthy", "Log": [check]}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        address, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = re.sub(r"^/v[\d.]+", "", unquote(address.path))
        try:
            status, content = self.server.answer(self.command, path, dict(parse_qsl(address.query)), body)
        except Refusal as refusal:
            status, content = refusal.args[0], {"message": refusal.args[1]}
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = _serve

    def log_message(self, *_):
        pass
