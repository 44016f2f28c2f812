"""The notations of Figs. 3 and 4 of Georgeon and Sakellariou (2012)."""

import pytest

import pyimos
from tests.support.scripted_agents import build_trace, make_cyclic_policy, run_policy

FIGURE_4_NOTATION = (
    "77(> |+) 78(> |+) 79(> |+) 80(> |+) 81(> |+) 82(> |o) 83(v |*) 84(v*|o) 85(>+| ) "
    "86(^ |*) 87(>+|+) 88(>x|x)"
)


def test_figure_4_matches_paper_and_is_tangential():
    """Steps 76 to 88, with the target 5 to the left and 2 ahead."""
    map_rows = ["........", "..+.....", "........", ".......^", "........"]
    trace = run_policy(
        pyimos.make_world("open-space", map=map_rows), make_cyclic_policy("^>>>>>>vv>^>>"), 13
    )
    trace = trace.assign(step=range(76, 89)).tail(12)
    assert pyimos.step_notation(trace) == FIGURE_4_NOTATION
    assert pyimos.strategies(trace)["strategy"].tolist() == ["tangential"]
    assert pyimos.approaches(trace).iloc[0, 1:].tolist() == [77, 88, "tangential"]


def test_step_notation_brackets_wall_contacts():
    trace = build_trace([">t", ">f", "vf*|o", "-t", "-f", "aripe"])
    assert pyimos.step_notation(trace) == "1(>) 2[>] 3[v*|o] 4[-] 5(-) 6(a ripe)"
    assert pyimos.step_notation(trace, 2, 3) == "2[>] 3[v*|o]"
    with pytest.raises(pyimos.InputError, match="has steps 1 to 6"):
        pyimos.step_notation(trace, 7)


def test_cycle_notation_numbers_decisions_and_marks_failures():
    two_touches, touch_and_move = '[["/","t"],["/","t"]]', '[["-","f"],[">","t"]]'
    trace = build_trace(["/t", "/t", "/t", ">f", "-t", "vt"]).assign(
        cycle=[61, 62, 62, 63, 64, 65],
        intention=[
            '[["/","t"]]',
            two_touches,
            two_touches,
            '[[">","t"]]',
            touch_and_move,
            '[["v",null]]',
        ],
    )
    assert pyimos.cycle_notation(trace) == "61/ 62(//) 63>! 64(-)! 65v"
    assert pyimos.cycle_notation(trace, 3, 4, outcomes=True) == "62(/t /t) 63>f!"
    assert pyimos.cycle_notation(build_trace(["at", "bf"])) == "1a 2b"


def test_cycle_notation_assigns_each_step_to_one_decision():
    trace = pyimos.run("small-loop", steps=600)
    tokens = pyimos.cycle_notation(trace).split()
    assert len(tokens) == trace["cycle"].nunique()
    assert "".join(token.strip("0123456789()!") for token in tokens) == "".join(trace["action"])
