"""Validating stored fields, since kernels do no bounds checking.

Error messages refer to a field by its stored key.
"""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


def validate_field(key: str, is_valid: object) -> None:
    if not is_valid:
        raise ValueError(f"stored field {key!r} has an invalid size or value")
