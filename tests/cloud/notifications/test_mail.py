"""Mail: plain addresses, TLS and sign-in, refused recipients, and the cause of a failure."""

from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch_cloud.notifications.delivery import mail_addresses
from tests.cloud.notifications.steps import add_route, error_of_a_test, notify
from tests.cloud.rig import HOUR, MINUTE, verdict
from tests.servers.processes import free_port
from tests.servers.receivers import MAIL_PASSWORD, MAIL_USER, SECRET

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
RUB = verdict("P0", "rub")


def set_server(rig, box, **changes):
    return rig.api.post("mail-server", json=box.account | changes)


@pytest.mark.parametrize(("security", "mode"), [("starttls", "starttls"), ("tls", "ssl")])
def test_mail_goes_over_tls_with_a_sign_in_by_plain_address_and_by_url(lite, secure_mailbox, security, mode):
    box = secure_mailbox(security)
    answer = set_server(lite, box).raise_for_status()
    assert add_route(lite, "Ann Lee <ann@example.com>; bob+k1@example.com", "plain")["service"] == "E-Mail"
    account = f"{quote(MAIL_USER, safe='')}:{quote(MAIL_PASSWORD, safe='')}@127.0.0.1:{box.account['port']}"
    add_route(lite, f"mailtos://{account}?mode={mode}&from=watch@example.com&to=cy@example.com", "url")
    lite.run(1, RUB)
    notify(lite)
    assert sorted(box.recipients) == ["ann@example.com", "bob+k1@example.com", "cy@example.com"]
    assert all("K-1: Rub" in mail["Subject"] for mail in box)
    assert SECRET not in answer.text + lite.api.get("mail-server").text


def test_a_plain_address_says_that_it_lacks_a_mail_server_and_its_alert_goes_once_there_is_one(rig, mailbox):
    assert add_route(rig, "ann@example.com")["error"].startswith("no mail server is set")
    rig.run(1, RUB)
    notify(rig)
    set_server(rig, mailbox).raise_for_status()
    notify(rig)
    assert mailbox.recipients == ["ann@example.com"]
    assert rig.items("notification-routes")[0]["error"] is None


def test_the_stored_password_is_kept_for_the_same_server_and_goes_to_no_other(lite, secure_mailbox):
    box = secure_mailbox("starttls")
    set_server(lite, box).raise_for_status()
    set_server(lite, box, password=None, sender="other@example.com").raise_for_status()
    assert error_of_a_test(lite, "ann@example.com") is None
    assert box[0]["From"] == "Rotorwatch <other@example.com>"
    assert set_server(lite, box, password=None, host="localhost").status_code == 422
    assert "only over TLS" in set_server(lite, box, host="mail.invalid", security="none").text


def test_a_refused_address_is_named_and_the_others_get_each_alert_once(rig, mailbox):
    mailbox.answers["gone@example.com"] = "550 5.1.1 No such user"
    add_route(rig, mailbox.url.replace("to=", "cc=copy@example.com&to=gone@example.com,boss@example.com,"))
    rig.run(1, RUB)
    for _ in range(4):
        notify(rig, 10 * MINUTE)
    assert sorted(mailbox.recipients) == ["boss@example.com", "copy@example.com", "shift@example.com"]
    said = "gone@example.com was refused (550 5.1.1 No such user)"
    (route,), (sent,) = rig.items("notification-routes"), rig.items("notifications")
    assert (route["refused"], route["error"]) == (["gone@example.com"], said)
    assert (sent["state"], sent["attempts"], sent["reason"]) == ("sent", 1, said)
    assert rig.alerts()[-1].title == "Notifications to shift are not reaching everyone"


def test_an_address_that_is_put_off_is_alone_in_being_tried_again(lite, mailbox):
    mailbox.answers["grey@example.com"] = "451 Try later"
    add_route(lite, mailbox.url.replace("to=", "to=grey@example.com,"))
    lite.run(1, RUB)
    notify(lite)
    notify(lite, MINUTE)
    assert lite.items("notifications")[0]["reason"] == "grey@example.com was refused (451 Try later)"
    mailbox.answers.clear()
    notify(lite, MINUTE)
    assert mailbox.recipients == ["shift@example.com", "grey@example.com"]


def test_a_mail_that_nobody_takes_is_kept_for_when_the_relay_is_mended(lite, mailbox):
    mailbox.answers["shift@example.com"] = "554 Relay access denied"
    add_route(lite, mailbox.url)
    lite.run(1, RUB)
    notify(lite)
    mailbox.answers.clear()
    notify(lite, HOUR)
    assert mailbox.recipients == ["shift@example.com"]


def test_each_failure_is_given_its_cause(lite, mailbox, secure_mailbox, monkeypatch):
    secure, wrapped = secure_mailbox("starttls"), secure_mailbox("tls")
    mailbox.answers["barred@example.com"] = "553 Not your address"
    causes = [
        (secure, {"password": "wrong"}, "the mail server refused the user name or password (535)"),
        (secure, {"user": None, "password": None}, "refused the sender (530 5.7.0 Authentication required)"),
        (secure, {"security": "tls"}, "the server does not speak TLS on that port"),
        (secure, {"security": "none"}, "offers no sign-in by password on this connection"),
        (wrapped, {"host": "localhost"}, "the server's certificate is for another name"),
        (mailbox, {"security": "starttls"}, "the mail server offers no TLS on that port"),
        (mailbox, {"sender": "barred@example.com"}, "refused the sender (553 Not your address)"),
        (mailbox, {"port": free_port()}, "the server refused the connection: check the port"),
    ]
    for box, changes, cause in causes:
        set_server(lite, box, **changes).raise_for_status()
        assert error_of_a_test(lite, "ann@example.com").endswith(cause)
    monkeypatch.delenv("SSL_CERT_FILE")
    set_server(lite, secure)
    assert error_of_a_test(lite, "ann@example.com").endswith("not from a trusted authority")
    assert not (secure or wrapped or mailbox)


ADDRESSES = st.lists(
    st.from_regex(r"[a-z]{1,5}([.+_'-][A-Za-z0-9]{1,4})?@[a-z]{2,6}(\.[a-z]{2,3}){1,2}", fullmatch=True),
    min_size=1,
    max_size=4,
    unique=True,
)


@given(
    ADDRESSES,
    st.sampled_from([",", ", ", ";", "; ", " ", " , "]),
    st.sampled_from(["{}", "mailto:{}", "<{}>", "Ann Lee <{}>", '"Lee, Ann" <{}>', "Åse <{}>"]),
    st.sampled_from(["", ";"]),
)
def test_addresses_are_read_however_a_mail_program_lists_them(addresses, between, form, end):
    assert mail_addresses(between.join(map(form.format, addresses)) + end) == addresses


@pytest.mark.parametrize(
    "text", ["ann", "ann@", "ann@example.com, bob", "a@b.com@c.com", "ann lee@example.com"]
)
def test_a_list_with_a_slip_in_it_is_refused_whole(text):
    assert mail_addresses(text) == []
