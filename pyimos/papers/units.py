"""The units and number formats of measures."""

import math
from typing import NamedTuple

from pyimos.reports.page import format_number


class Unit(NamedTuple):
    decimal_places: int | None  # None for two significant figures
    suffix: str = ""
    scale: float = 1  # multiplies a value for display
    limits: tuple[float, float] = (-math.inf, math.inf)  # of the unscaled value

    def format_magnitude(self, value: float) -> str:
        """Format `value` without the suffix."""
        scaled_value = float(value * self.scale)
        if self.decimal_places is None:
            return f"{scaled_value:.2g}"
        return format_number(scaled_value, self.decimal_places)

    def format_quantity(self, value: float) -> str:
        """Format `value` with the suffix, unless it is NaN."""
        return self.format_magnitude(value) + ("" if math.isnan(value) else self.suffix)


PERCENT = Unit(0, "%", 100, (0, 1))
PERCENT_ONE_DECIMAL = Unit(1, "%", 100, (0, 1))
PERCENTAGE_POINTS = Unit(0, " points", 100, (-1, 1))
INTEGER = Unit(0)
TWO_DECIMALS = Unit(2)
THREE_DECIMALS = Unit(3)
P_VALUE = Unit(None)
DEGREES = Unit(1, "°", limits=(0, 90))
