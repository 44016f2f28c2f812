"""Proclivities as fixed-point integers, so that totals and ties are exact."""

from decimal import Decimal

SIGNIFICANT_DIGITS = 6


def _round_to_decimal(proclivity: float) -> Decimal:
    if abs(proclivity) >= 10 ** (SIGNIFICANT_DIGITS - 1) and proclivity.is_integer():
        return Decimal(int(proclivity))
    # Keep at least one decimal place, regardless of the magnitude.
    digit_count = max(SIGNIFICANT_DIGITS, len(str(int(abs(proclivity)))) + 1)
    return Decimal(f"{proclivity:.{digit_count}g}")


def count_required_decimal_places(proclivity: float) -> int:
    """Return the number of decimal places in `proclivity`, plus one guard digit."""
    denominator = _round_to_decimal(proclivity).as_integer_ratio()[1]
    decimal_places = 0
    while 10**decimal_places % denominator:
        decimal_places += 1
    return decimal_places + 1


def to_fixed_point(proclivity: float, decimal_places: int) -> int:
    """Return `proclivity` in units of ``10 ** -decimal_places``."""
    numerator, denominator = _round_to_decimal(proclivity).as_integer_ratio()
    value: int = numerator * 10**decimal_places // denominator
    return value
