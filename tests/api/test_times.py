import pytest

from fleet.api.times import format_duration, format_time, parse_duration, parse_time


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1970-01-02T00:00:00Z", 86400),
        ("1970-01-02t00:00:00z", 86400),
        ("1970-01-02T01:00:00+01:00", 86400),
        ("1970-01-02T00:00:00.500000000Z", 86400.5),
    ],
)
def test_reading_a_time(text, seconds):
    assert parse_time(text) == seconds


def test_a_time_is_written_in_whole_seconds_of_utc():
    assert format_time(86400.9) == "1970-01-02T00:00:00Z"


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("0s", 0), ("250ms", 0.25), ("1h30m", 5400), ("1.5h", 5400), (".5m", 30), ("1s1s", 2), ("2µs", 2e-6)],
)
def test_reading_a_duration(text, seconds):
    assert parse_duration(text) == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "5", "s", "-1s", "1d", "1h 30m", "1sec", "1.2.3s"])
def test_a_bad_duration_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="write it like 30s"):
        parse_duration(text)


@pytest.mark.parametrize(("seconds", "text"), [(0.9, "0s"), (60, "1m"), (3601, "1h1s"), (90061, "25h1m1s")])
def test_writing_a_duration(seconds, text):
    assert format_duration(seconds) == text
