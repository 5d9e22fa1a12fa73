"""The images' health check. It fails unless /healthz passes, and prints whether /readyz does too.

`rotorwatch deploy edge` reads that word to see whether an edge has its broker.
"""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path


def passes(path: str) -> bool:
    port = int(os.environ.get("ROTORWATCH_PORT") or Path("port").read_text())  # an edge notes it in its data
    connection = HTTPConnection("127.0.0.1", port, timeout=4)
    if os.environ.get("ROTORWATCH_TLS_CERT_FILE"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # a site's own certificate does not name loopback
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = HTTPSConnection("127.0.0.1", port, timeout=4, context=context)
    connection.request("GET", path)
    return connection.getresponse().status == 200


try:
    if not passes("/healthz"):
        sys.exit("stuck")
    print("ready" if passes("/readyz") else "waiting")
except (OSError, HTTPException, ValueError) as error:
    sys.exit(f"no answer: {error}")
