"""Detecting changes to code that has no source file, as in a notebook."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyimos.sweeps.code_fingerprint import pickle_code

SOURCE = """
import collections, functools, re, types, typing
import numba, numpy as np, pandas as pd
RATE = 101
OPTIONS = types.SimpleNamespace(rate=102)
TABLE = pd.DataFrame({"x": [103], "y": ["104"]})
OTHERS = collections.deque([105]), re.compile("106"), np.zeros((1, 107)), {108}
T = typing.TypeVar("T")
def decorate(function):
    @functools.wraps(function)
    def wrapper(x): return function(x) * 109
    return wrapper
@decorate
def helper(x: T): return x + RATE + np.random.default_rng(1).random()
@numba.njit
def kernel(x): return x * 110
class Base:
    __slots__ = ("value",)
    size = 111
BASE = Base()
BASE.value = 112
class Custom(Base):
    def step(self, k=113): return [helper(x) for x in (114, self.other)]
    @property
    def constants(self): return OPTIONS, TABLE, OTHERS, BASE, kernel
"""


def define_class(source, file_name="<cell 1>", **variables):
    namespace = {"__name__": "__main__", **variables}
    exec(compile(source, file_name, "exec"), namespace)
    return namespace["Custom"]


def compute_digest(*arguments, **variables):
    return pickle_code(define_class(*arguments, **variables), "Custom").digest


def test_digest_ignores_comments_locations_and_unused_globals():
    edited_source = f"# a comment\nother = 5\n\n{SOURCE}"
    assert compute_digest(edited_source, "<cell 2>") == compute_digest(SOURCE)


def test_digest_is_unchanged_by_running_code():
    custom_class = define_class(SOURCE)
    expected_digest = pickle_code(custom_class, "Custom").digest
    _, table, _, _, kernel = custom_class().constants
    assert kernel(table["x"].sum()) == 103 * 110
    assert pickle_code(custom_class, "Custom").digest == expected_digest


@pytest.mark.parametrize("old", range(101, 115))
def test_digest_changes_with_each_constant(old):
    assert compute_digest(SOURCE.replace(str(old), "99")) != compute_digest(SOURCE)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.text("ab", max_size=1) | st.just(b"a"),
    lambda items: st.lists(items) | st.tuples(items) | st.dictionaries(st.text("ab"), items),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(VALUES, VALUES)
def test_digests_are_equal_only_for_equal_constants(first, second):
    source = "def Custom(): return VALUE"
    first_digest, second_digest = (
        compute_digest(source, VALUE=eval(repr(value))) for value in (first, second)
    )
    assert (first_digest == second_digest) == (repr(first) == repr(second))


def test_digest_ignores_tracking_id_of_enum_but_not_uuid_value():
    source = "import enum\nclass Custom(enum.Enum): KEY = VALUE"
    first, repeated, other = (compute_digest(source, VALUE=digit * 32) for digit in "aab")
    assert first == repeated != other
