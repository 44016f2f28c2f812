"""Fuzz tests of request handling, without NetLogo. FramingTest.java tests the Java side."""

import json
from types import SimpleNamespace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pyimos_bridge.primitives.registry import load_primitives
from tests.support.protocol_client import AGENT_COUNT, ProtocolClient

# These open devices, or take seconds to fit a sparse code.
EXCLUDED_PRIMITIVES = {"open-camera", "connect-whisker", "simulate-whisker", "replay-whisker"}
KEYWORDS = [
    *("a", "b", "t", "f", "", "imos", "planner", "reactive", "invariance", "corridor", "lines"),
    *("threshold", "max-length", "ties", "seed", "sensors", "actions", "orientations", "x"),
]

numbers = st.sampled_from([0.0, 1.0, 2.0, 8.0, -1.0, 0.5, 1e300]) | st.floats(-1e20, 1e20)
strings = st.sampled_from(KEYWORDS) | st.text(max_size=5)
values = st.recursive(numbers | strings | st.booleans() | st.none(), st.lists, max_leaves=5)
agent_keys = st.integers(0, AGENT_COUNT - 1)
STRATEGIES_BY_INPUT_TYPE = {
    "number": numbers,
    "boolean": st.booleans(),
    "string": strings,
    "path": st.sampled_from(["saved", "directory/saved", ".", "n" * 300]),
    "list": st.lists(values | st.tuples(strings, values).map(list), max_size=3),
    "observation": values,
    "actions": st.lists(numbers | strings | st.booleans(), max_size=3),
    "agent": agent_keys,
    "agentset": st.just(list(range(AGENT_COUNT))),
    "reads": st.lists(st.sampled_from("tf") | values, min_size=AGENT_COUNT, max_size=AGENT_COUNT),
}


@st.composite
def generate_call(draw):
    """Draw a call that NetLogo's compiler accepts."""
    name = draw(st.sampled_from(sorted(load_primitives().keys() - EXCLUDED_PRIMITIVES)))
    signature = load_primitives()[name].signature
    input_count = draw(st.integers(signature.min_input_count, len(signature.input_types)))
    input_strategies = [
        STRATEGIES_BY_INPUT_TYPE[input_type]
        for input_type in signature.input_types[:input_count]
        if input_type != "writes"
    ]
    has_seed = not {"draws", "may-draw"}.isdisjoint(signature.flags)
    seed = [draw(st.integers(-(2**31), 2**31 - 1))] if has_seed else []
    seed += [True] if "may-end-episodes" in signature.flags else []
    return name, draw(agent_keys), *seed, *map(draw, input_strategies)


@settings(max_examples=150)
@given(st.lists(generate_call(), min_size=5, max_size=15))
def test_compilable_calls_never_print_traceback(home, capsys, calls):
    client = ProtocolClient()
    for call in [*calls, ("_export", None, [[key, str(key)] for key in range(AGENT_COUNT)])]:
        client.send_request(*call)
        assert "Traceback" not in (stderr := capsys.readouterr().err), (call, stderr)
    assert client.send_request("_clear", None) == (None, None)


@given(st.lists(st.binary() | values.map(lambda value: json.dumps(value).encode())))
def test_malformed_request_gets_one_line_error_and_preserves_learners(requests):
    client = ProtocolClient()
    for request in requests:
        reply = client.session.handle_request(request)
        assert b"\n" not in reply
        assert json.loads(reply)[1]
    assert client.send_request("next-action", 0, "t")[0] in ("a", "b")


def test_reply_converts_numpy_values_and_rejects_other_objects(capsys):
    client = ProtocolClient()
    client.session.agents[3].set_learner(SimpleNamespace(schema_count=np.int64(3)))
    assert client.send_request("schema-count", 3) == (3, None)
    client.session.agents[3].set_learner(SimpleNamespace(schema_count=object()))
    _, error_message = client.send_request("schema-count", 3)
    assert "object cannot be converted to a NetLogo value" in error_message
    assert "Traceback" in capsys.readouterr().err
