"""Apprise reads the URL and writes the mail. It is sent here, to learn who got it and why another did not."""

import smtplib
import ssl
import time
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from email.utils import parseaddr
from typing import Any

from apprise import NotifyFormat
from apprise.conversion import convert_between

from rotorwatch_cloud.notifications.message import Message, Outcome, network_failure, refusals


def send(service: Any, message: Message, done: Collection[str], within_s: float) -> Outcome:
    """To the recipients of an Apprise mail service that are not `done`."""
    outcome, give_up_at = Outcome(), time.monotonic() + within_s
    later: dict[str, str] = {}
    if not service.targets:
        return Outcome("the route names no valid mail address")
    try:
        with closing(_connect(service)) as server:
            for recipients, mail in _mails(service, message, done):
                if time.monotonic() > give_up_at:
                    raise TimeoutError("timed out")
                try:
                    answers = server.sendmail(service.from_addr[1], recipients, mail)
                    outcome.reached |= set(recipients) - answers.keys()
                except smtplib.SMTPRecipientsRefused as error:
                    answers = dict.fromkeys(recipients, (451, b"not tried")) | error.recipients
                except smtplib.SMTPDataError as error:  # some servers judge the recipient only now
                    answers = dict.fromkeys(recipients, (error.smtp_code, error.smtp_error))  # type: ignore[arg-type]
                for who, (code, words) in answers.items():
                    (outcome.refused if code >= 500 else later)[who] = _answer(service, code, words)
            with suppress(OSError):
                server.quit()
    except OSError as error:
        failed = _failure(service, error)
        outcome.failure, outcome.server_down = failed.failure, failed.server_down
    if not (done or outcome.reached):  # nobody is taken: more likely the relay's fault than every address's
        later, outcome.refused = later | outcome.refused, {}
    outcome.failure = outcome.failure or refusals(later)
    return outcome


def _connect(service: Any) -> smtplib.SMTP:
    context = ssl.create_default_context()
    if not service.verify_certificate:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    address, timeout = (service.smtp_host, service.port), service.socket_read_timeout
    server = (
        smtplib.SMTP_SSL(*address, timeout=timeout, context=context)
        if service.secure_mode == "ssl"
        else smtplib.SMTP(*address, timeout=timeout)
    )
    try:
        if service.secure_mode == "starttls":
            server.starttls(context=context)
        if service.user and service.password:
            server.login(service.user, service.password)
    except BaseException:
        server.close()
        raise
    return server


def _mails(service: Any, message: Message, done: Collection[str]) -> Iterator[tuple[list[str], str]]:
    """One for each `to`. Those in copy get only the first."""
    kind, served = service.resolve_format(NotifyFormat.TEXT), set(done)
    for mail in service.prepare_emails(
        subject=message.title,
        body=convert_between(NotifyFormat.TEXT, kind, message.text),  # type: ignore[no-untyped-call]
        notify_format=kind,
        to=service.targets,
        headers={"X-Application": service.app_id, "Auto-Submitted": "auto-generated", **service.headers},
        **{
            name: getattr(service, name)
            for name in ("from_addr", "cc", "bcc", "reply_to", "smtp_host", "names", "pgp", "pgp_mode")
        },
    ):
        if recipients := sorted({parseaddr(each)[1] for each in mail.to_addrs} - served):
            served.update(recipients)
            yield recipients, mail.body


def _answer(service: Any, code: int, words: bytes | str) -> str:
    text = words.decode(errors="replace") if isinstance(words, bytes) else words
    if service.password:
        text = text.replace(service.password, "...")
    return f"{code} {' '.join(text.replace(chr(0), ' ').split()):.160}"


def _failure(service: Any, error: OSError) -> Outcome:
    if isinstance(error, smtplib.SMTPAuthenticationError):  # its words may quote what was sent
        return Outcome(f"the mail server refused the user name or password ({error.smtp_code})")
    if isinstance(error, smtplib.SMTPResponseException):
        what = "the sender" if isinstance(error, smtplib.SMTPSenderRefused) else "the connection"
        answer = _answer(service, error.smtp_code, error.smtp_error)
        return Outcome(f"the mail server refused {what} ({answer})", server_down=error.smtp_code < 500)
    if isinstance(error, smtplib.SMTPNotSupportedError) and "STARTTLS" in str(error):
        return Outcome("the mail server offers no TLS on that port")
    if "AUTH extension" in str(error) or "No suitable authentication" in str(error):
        return Outcome("the mail server offers no sign-in by password on this connection")
    return network_failure(str(error))
