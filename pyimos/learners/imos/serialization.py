"""The stored form of IMOS's memory.

An act is stored as an integer code: 2k is the succeeding act of composite schema k, 2k + 1 is its
failing act, and -1 - i is interaction i.
"""

from typing import Annotated

import msgspec
from msgspec import field

from pyimos.core.errors import InputError
from pyimos.core.interactions import MAX_PROCLIVITY
from pyimos.learners.imos.memory import SchemaMemory
from pyimos.learners.imos.schemas import Act

Count = Annotated[int, msgspec.Meta(ge=0)]
# pre act, post act, weight, value of the succeeding act, value of the failing act
StoredSchema = tuple[int, int, Count, int, int | None]


class StoredImos(msgspec.Struct):
    decimal_places: Annotated[int, msgspec.Meta(ge=1, le=400)] = field(name="places")
    schemas: list[StoredSchema]
    active_acts: list[int] = field(name="active")
    context: list[int]
    previous_context: list[int]
    cycle: Count
    winner_index: Count | None = field(name="winner")  # of the composite being enacted, if any
    leaf_index: Count = field(name="leaf")
    baseline: Annotated[float, msgspec.Meta(ge=-MAX_PROCLIVITY, le=MAX_PROCLIVITY)] = 0.0


class ActCodec:
    """Converts the acts of one memory to and from their codes."""

    def __init__(self, memory: SchemaMemory) -> None:
        self._memory = memory
        self._primitive_codes = {act: -1 - index for index, act in enumerate(memory.primitive_acts)}

    def encode_act(self, act: Act) -> int:
        schema = act.schema
        if schema.length == 1:
            return self._primitive_codes[act]
        return 2 * schema.index + (act is not schema.success)

    def decode_act(self, code: int, *, is_post_act: bool = False) -> Act:
        memory = self._memory
        act = None
        if -len(memory.primitive_acts) <= code < 0:
            act = memory.primitive_acts[-1 - code]
        elif 0 <= code < 2 * len(memory.composite_schemas):
            schema = memory.composite_schemas[code // 2]
            act = schema.failure if code % 2 else schema.success
        # A post act is at most a chained pair, so a longer one cannot have been learned.
        max_length = memory.max_length * (2 if is_post_act else 1)
        if act is None or act.schema.length > max_length:
            raise InputError(f"stored act {code} is undefined or longer than {max_length} steps")
        return act


def encode_schemas(memory: SchemaMemory) -> list[StoredSchema]:
    encode_act = ActCodec(memory).encode_act
    return [
        (
            encode_act(schema.pre),
            encode_act(schema.post),
            schema.weight,
            schema.success.value,
            None if schema.failure is None else schema.failure.value,
        )
        for schema in memory.composite_schemas
    ]


def restore_schemas(memory: SchemaMemory, stored: StoredImos) -> None:
    """Add the schemas of `stored` to a `memory` that has only its primitive acts."""
    if stored.decimal_places < memory.decimal_places:
        raise InputError(
            f"stored field 'places' is {stored.decimal_places}, "
            f"but the proclivities need {memory.decimal_places} decimal places"
        )
    memory.ensure_precision(stored.decimal_places)
    codec = ActCodec(memory)
    for pre_code, post_code, weight, value, failing_value in stored.schemas:
        pre, post = codec.decode_act(pre_code), codec.decode_act(post_code, is_post_act=True)
        if pre in post.schemas_by_pre_act:
            raise InputError(f"stored field 'schemas' contains ({pre_code}, {post_code}) twice")
        schema = memory.create_composite(pre, post)
        schema.weight, schema.success.value = weight, value
        schema.success.is_reliable = weight > memory.threshold
        if failing_value is not None:
            memory.update_failing_act(schema, failing_value)
