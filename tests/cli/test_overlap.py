import threading
from itertools import count

import pytest

from taxostream_services.cli.overlap import overlap


def test_outcomes_keep_their_order_when_a_later_one_is_ready_first():
    second_is_done, delivered = threading.Event(), []

    def work(number):
        if number == 1:
            assert second_is_done.wait(30)
        second_is_done.set()
        return -number

    overlap(iter(range(1, 50)), work, lambda *pair: delivered.append(pair), 3)
    assert delivered == [(number, -number) for number in range(1, 50)]


@pytest.mark.parametrize("failing", ["read", "work", "deliver"])
def test_all_before_an_error_is_delivered_and_nothing_after_it(failing):
    delivered = []

    def passed(stage, number):
        if (stage, number) == (failing, 20):
            raise OSError(stage)
        return number

    with pytest.raises(OSError, match=failing):
        overlap(
            (passed("read", number) for number in count()),
            lambda number: passed("work", number),
            lambda _, number: delivered.append(passed("deliver", number)),
            4,
        )
    assert delivered == list(range(20))
