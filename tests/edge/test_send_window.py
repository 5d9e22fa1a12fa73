from rotorwatch_edge.delivery.send_window import MAX_WINDOW, MIN_WINDOW, SendWindow


def fill(window, now_s):
    sent = [f"{now_s} {index}".encode() for index in range(max(window.room(), 0))]
    window.in_flight.update(dict.fromkeys(sent, now_s))
    return sent


def test_half_an_hour_without_receipts_sends_a_few_probes_and_not_a_message_a_second():
    window, rounds = SendWindow(10.0), []
    for second in range(1800):
        window.expire(second)
        if sent := fill(window, second):
            rounds.append(len(sent))
    assert len(rounds) < 50
    assert max(rounds) == MIN_WINDOW


def test_the_window_grows_on_a_quick_link_and_shrinks_on_a_slow_one():
    window = SendWindow(10.0)
    for second in range(10):
        window.receipted(fill(window, second), second + 0.1)
    assert window.room() == MAX_WINDOW
    window.receipted(fill(window, 20), 23)
    assert window.room() == MIN_WINDOW


def test_a_fresh_report_does_not_wait_for_a_full_window():
    window = SendWindow(10.0)
    fill(window, 0)
    assert (window.room(), window.room(fresh=2)) == (0, 2)


def test_a_slow_link_that_keeps_moving_resends_nothing_but_a_skipped_message_is_resent():
    window = SendWindow(10.0)
    window.in_flight.update({b"a": 0.0, b"b": 0.1, b"c": 0.2, b"d": 0.3})
    window.receipted([b"a"], 8)
    assert window.expire(12) == 0
    window.receipted([b"c"], 16)
    assert window.expire(17) == 1
    assert list(window.in_flight) == [b"d"]
