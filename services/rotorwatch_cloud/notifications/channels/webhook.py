"""JSON over HTTP, signed as the Standard Webhooks specification says, so that its libraries verify it."""

import hmac
import time
from base64 import b64decode, b64encode

import orjson
import requests

from rotorwatch_cloud.notifications.message import Message, Outcome, http_failure, network_failure


def post(url: str, secret: str, message: Message, timeouts_s: tuple[float, float]) -> Outcome:
    body = orjson.dumps({**message.event, "title": message.title, "message": message.text})
    event_id, sent_at = message.event["id"], str(int(time.time()))
    key = b64decode(secret.removeprefix("whsec_"))
    signature = hmac.digest(key, f"{event_id}.{sent_at}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Rotorwatch",
        "webhook-id": event_id,
        "webhook-timestamp": sent_at,
        "webhook-signature": f"v1,{b64encode(signature).decode()}",
    }
    try:
        # Followed, a redirect would become a GET, whose 200 would pass for delivery. No body is read.
        with requests.post(
            url, body, headers=headers, timeout=timeouts_s, allow_redirects=False, stream=True
        ) as answer:
            return Outcome() if answer.status_code < 300 else http_failure(answer.status_code)
    except requests.RequestException as error:
        return network_failure(str(error))
