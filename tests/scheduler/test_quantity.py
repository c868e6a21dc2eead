from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity as oracle

from fleet.api.quantity import format_quantity, parse_quantity

SUFFIXES = ["", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "e3", "E-2", "e+4"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.decimals(-(10**6), 10**6, places=3), st.sampled_from(SUFFIXES), st.booleans())
def test_reading_and_writing_agree_with_the_official_client(number, suffix, binary):
    value = parse_quantity(f"{number}{suffix}")
    assert value == Fraction(oracle(f"{number}{suffix}"))
    assert value == Fraction(oracle(format_quantity(value, binary=binary)))


@pytest.mark.parametrize(
    ("text", "binary", "canonical"),
    [
        ("1.5", False, "1500m"),
        ("1000m", False, "1"),
        ("12000", False, "12k"),
        ("-0.25", False, "-250m"),
        ("0Gi", True, "0"),
        ("1.5Gi", True, "1536Mi"),
        ("1000", True, "1k"),
        ("2000", True, "2000"),
        ("1024.5", True, "1024500m"),
        ("0.1n", False, "1n"),
        ("1e21", False, "1000E"),
        (8, False, "8"),
    ],
)
def test_the_canonical_form(text, binary, canonical):
    assert format_quantity(parse_quantity(text), binary=binary) == canonical


@pytest.mark.parametrize(
    "text", ["", "v1.34.0", "1.2.3", "1K", "1ki", " 1", "1\n", "Gi", "1e", "1e999999999", "9" * 5000, True, 1.5, None]
)
def test_what_is_no_quantity_is_refused(text):
    with pytest.raises(ValueError, match=r"quantity|out of range"):
        parse_quantity(text)
