from datetime import datetime

import pytest

from reviser.reading.times import parse_number, parse_time, utc


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-01T09:00:00Z",
        "2026-03-01 10:00:00+01:00",
        "2026/03/01 09:00",
        "01.03.2026 09:00",
        "March 1, 2026 9:00 AM",
        "Sun, 01 Mar 2026 09:00:00 GMT",
        "Sun Mar 01 2026 10:00:00 GMT+0100 (Central European Standard Time)",
        1772355600,
        1772355600000.0,
        "1772355600000000",
        1772355600000000000,
    ],
)
def test_one_time_in_many_spellings(spelling):
    assert utc(parse_time(spelling)) == datetime(2026, 3, 1, 9)


@pytest.mark.parametrize("text", ["01/03/2026", "9:00", "March 2026", 46082, "2026-03-01 9:00 CST"])
def test_no_time_is_guessed(text):
    with pytest.raises(ValueError, match="write it"):
        parse_time(text)


@pytest.mark.parametrize("text", ["1234.5", "1,234.5", "1.234,5", "1 234,5", "1'234.5"])
def test_one_number_in_many_spellings(text):
    assert parse_number(text) == 1234.5


@pytest.mark.parametrize("text", ["1,234", "nan", "40 ms", True])
def test_no_number_is_guessed(text):
    with pytest.raises(ValueError, match=r"ambiguous|not a number"):
        parse_number(text)
