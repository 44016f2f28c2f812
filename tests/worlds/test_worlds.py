import random
import re
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pyimos
from pyimos.worlds.catalog import WORLDS
from pyimos.worlds.grid import Grid

# Fig. 4 of Georgeon and Sakellariou (2012), without the eyes' separator and blanks.
STEPS_2_TO_62 = """>+ >+ >+ >+ >+ >o v* v*o >+ ^* ^o ^o ^* >o > > ^* vo v ^ > ^* ^o* ^o ^ v v*
^o ^ > ^* ^o* v*o >+ ^o* v*o >+ ^* vo >o > ^* ^o* >+ >+ >o v* v*o >+ ^* >++ vo vo v* v* vo ^* >++
>++ >++ >xx"""
STEPS_76_TO_88 = "^o* >+ >+ >+ >+ >+ >o v* v*o >+ ^* >++ >xx"


def make_open_floor(right, ahead):
    rows = [["."] * 31 for _ in range(31)]
    rows[15][15], rows[15 - ahead][15 + right] = "^", "+"
    return pyimos.make_world("open-space", map=["".join(row) for row in rows])


def enact_all(world, actions):
    results = [world.enact(action) for action in actions]
    return [result if isinstance(result, str) else result[0] for result in results]


@pytest.mark.parametrize("name", WORLDS.built_in)
def test_built_in_world_passes_check_world(name):
    world = pyimos.make_world(name)
    assert isinstance(world, pyimos.World)
    pyimos.check_world(name, steps=300)


@pytest.mark.parametrize(
    ("steps", "right", "ahead", "count"), [(STEPS_2_TO_62, 2, 5, 61), (STEPS_76_TO_88, -5, 2, 13)]
)
def test_eyes_reproduce_figure_4(steps, right, ahead, count):
    paper_steps = steps.split()
    actual = enact_all(make_open_floor(right, ahead), [step[0] for step in paper_steps])
    assert len(paper_steps) == count
    assert [re.sub(r"[t| ]", "", outcome) for outcome in actual] == [
        step[1:] for step in paper_steps
    ]


def test_reached_target_is_replaced():
    world = make_open_floor(0, 1)
    assert [world.enact(action) for action in ">v"] == [("tx|x", 30), ("to|o", -30)]
    assert len(world.targets) == 1


def test_wall_interior_occludes_target_but_corner_does_not():
    assert enact_all(pyimos.make_world("+\n#\n.\n^"), ">") == ["t"]
    assert enact_all(pyimos.make_world("..+\n.#.\n>.."), "^") == ["t"]
    assert enact_all(pyimos.make_world("#+\n>#"), "^") == ["fo|*"]


def intersects_wall(x, y, target, wall):
    """Clip the line to the open square, in exact arithmetic."""
    enter, leave = Fraction(0), Fraction(1)
    for start, end, centre in zip((x, y), target, wall, strict=True):
        low, high = centre - Fraction(1, 2) - start, centre + Fraction(1, 2) - start
        if start == end:
            if not low < 0 < high:
                return False
        else:
            first, last = sorted((low / (end - start), high / (end - start)))
            enter, leave = max(enter, first), min(leave, last)
    return enter < leave


@given(st.integers(0, 10**6))
def test_occlusion_matches_exact_geometry(seed):
    rng = random.Random(seed)
    grid = Grid(["." + "".join(rng.choices(".#", [5, 1], k=7)) for _ in range(8)])
    walls = {(x, y) for x in range(8) for y in range(8)} - grid.free
    for _ in range(25):
        x, y = (part + Fraction(rng.randint(-2, 1), 4) for part in rng.choice(grid.cells))
        target = rng.choice(grid.cells)
        hidden = any(intersects_wall(x, y, target, wall) for wall in walls)
        assert grid.is_occluded(float(x), float(y), target) == hidden


def test_corridor_outcomes_match_map():
    world = pyimos.make_world("corridor")
    assert "".join(enact_all(world, "-/\\>>^>>v")) == "ftftftttt"
    assert world.observe() == (1, 3, 0)


def test_loop_turns_always_give_t():
    for name in ("simple-loop", "small-loop"):
        assert set(enact_all(pyimos.make_world(name), "vvvv^^^^")) == {"t"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [("alternate", "ffftffft"), ("second-in-a-row", "ftfftfff"), ("third-in-a-row", "fftfftff")],
)
def test_sequence_world_outcomes(name, expected):
    assert "".join(enact_all(pyimos.make_world(name), "aaabbbba")) == expected


def test_noise_swaps_outcomes_and_sets_flipped_column():
    trace = pyimos.run("small-loop", "random", 6000, noise=0.2)
    turns = trace[trace["action"].isin(["v", "^"])]
    assert ((turns["outcome"] == "f") == turns["flipped"]).all()
    assert trace["flipped"].mean() == pytest.approx(0.2, abs=0.02)


def test_continuous_agent_stays_in_bounds():
    trace = pyimos.run("continuous", "random", 5000)
    assert trace[["x", "y"]].stack().between(0.5, 12.5).all()
    assert (trace["x"] % 0.5 > 0).any()
    assert trace["outcome"].str.startswith("f").any()


@pytest.mark.parametrize(
    ("world", "options", "random_mean", "mean", "deviation"),
    [
        ("simple-loop", {}, -0.90, 1.55, 0.46),
        ("corridor", {}, -1.43, 1.77, 0.87),
        ("small-loop", {}, -2.16, 0.10, 0.46),
        ("corridor", {"noise": 0.05}, -1.39, 1.28, 0.59),
    ],
)
def test_imos_and_random_reach_reference_satisfaction(world, options, random_mean, mean, deviation):
    def compute_late_satisfaction(learner, lives):
        runs = (pyimos.run(world, learner, 3000, seed, **options) for seed in range(lives))
        return sum(trace["proclivity"].tail(1000).mean() for trace in runs) / lives

    assert compute_late_satisfaction("imos", 16) == pytest.approx(mean, abs=3 * deviation / 4)
    assert compute_late_satisfaction("random", 4) == pytest.approx(random_mean, abs=0.25)


class InvalidWorld:
    interactions = (("a", "t", 1),)

    def __init__(self, enact, **members):
        self.enact = enact
        vars(self).update(members)


@pytest.mark.parametrize(
    ("world", "message"),
    [
        (InvalidWorld(lambda action: "u"), "undeclared"),
        (InvalidWorld(lambda action: None), "must return an outcome"),
        (InvalidWorld(lambda action: "t", columns=["x"]), r"no observe\(\)"),
        (InvalidWorld(lambda action: "t", columns=["x"], observe=tuple), "0 values for 1 columns"),
        (InvalidWorld(lambda action: "t", columns=["step"]), "already has a column"),
        (InvalidWorld(lambda action: "t", interactions=[]), "declares no interaction"),
        (lambda seed: InvalidWorld(lambda action: (str(random.random()), 1)), "same seed"),
        (object(), "has no interactions"),
    ],
)
def test_check_world_rejects_invalid_world(world, message):
    with pytest.raises(pyimos.InputError, match=message):
        pyimos.check_world(world)


def test_room_applies_new_map_to_repeated_position_and_target():
    world = pyimos.make_world("open-space", map=[">..+"])
    assert [world.enact(action)[0] for action in "vvvv"][-1].startswith("t*")
    world.set_map([".#.+"])
    assert [world.enact(action)[0] for action in "vvvv"][-1] == "f"
