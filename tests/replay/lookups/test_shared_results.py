from replay.lookups.shared_results import get_shared_result


class FakeLog:
    pass


def test_result_is_shared_only_with_a_slightly_later_time_of_the_same_log_and_key():
    log = FakeLog()

    def get_result(timestamp, max_age_seconds=60, log=log, key="topics"):
        return get_shared_result(log, key, timestamp, max_age_seconds, lambda: timestamp)

    assert [get_result(timestamp) for timestamp in (100, 160, 161, 99)] == [100, 100, 161, 99]
    assert get_result(170, max_age_seconds=100) == 161
    assert get_result(101, max_age_seconds=0) == 101  # a paused viewer
    assert get_result(110, log=FakeLog()) == get_result(110, key="coordination") == 110
