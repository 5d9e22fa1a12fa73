"""A Mosquitto that wants client certificates, from a throwaway authority."""

from rotorwatch_cloud.deploy.authority import Authority
from tests.servers.processes import Mosquitto, free_port


class TlsBroker(Mosquitto):
    """An edge may use only its own topics, and `cloud` any."""

    def __init__(self, folder):
        self._folder, self._authority = folder, Authority.create(folder)
        self._issue("broker", hosts=["127.0.0.1"])
        (folder / "acl").write_text("pattern readwrite rotorwatch/v1/%u/#\nuser cloud\ntopic readwrite #\n")
        port = free_port()
        super().__init__(
            f"listener {port} 127.0.0.1\ncafile {folder}/ca.pem\ncertfile {folder}/broker.pem\n"
            f"keyfile {folder}/broker.key\nrequire_certificate true\nuse_identity_as_username true\n"
            f"acl_file {folder}/acl\nset_tcp_nodelay true\n",
            port=port,
        )

    def settings(self, name, port=None):
        self._issue(name)
        files = {"ca_file": "ca.pem", "cert_file": f"{name}.pem", "key_file": f"{name}.key"}
        url = f"mqtts://127.0.0.1:{port or self.port}"
        return {"url": url, **{key: str(self._folder / file) for key, file in files.items()}}

    def _issue(self, name, **options):
        issued = self._authority.issue(name, **options)
        (self._folder / f"{name}.pem").write_bytes(issued.certificate)
        (self._folder / f"{name}.key").write_bytes(issued.key)
