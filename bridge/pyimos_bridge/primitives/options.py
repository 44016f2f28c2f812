"""Converting NetLogo lists of [name value] pairs to keyword arguments."""

from typing import Any

from pyimos.core.errors import InputError, format_value


def parse_options(option_pairs: list[Any]) -> dict[str, Any]:
    """Return `option_pairs` as a dict, with "Max-Length" converted to "max_length"."""
    for pair in option_pairs:
        if not (isinstance(pair, list) and len(pair) == 2 and isinstance(pair[0], str)):
            raise InputError(
                'options must be a list of pairs, as in [["threshold" 3] ["ties" "first"]], '
                f"but it contains {format_value(pair)}."
            )
    return {
        name.lower().replace("-", "_"): _convert_integral_floats(value)
        for name, value in option_pairs
    }


def _convert_integral_floats(value: Any) -> Any:
    # Every NetLogo number is a float, but options such as counts require an int.
    if isinstance(value, list):
        return [_convert_integral_floats(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
