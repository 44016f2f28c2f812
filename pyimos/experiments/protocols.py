"""The experimental protocols of the criteria: repeated lives, readaptation and a control."""

import copy
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any

import pandas as pd

from pyimos.analysis.criteria.table import criteria
from pyimos.analysis.life_summary import ASSESSMENT_PROTOCOL
from pyimos.core.errors import InputError, format_value, validate_integer
from pyimos.core.interactions import Interactions
from pyimos.experiments.factories import split_options
from pyimos.experiments.life import Life, run, validate_steps
from pyimos.traces.settings import LifeSettings, life_settings, settings_to_attrs
from pyimos.worlds.embedded import find_interaction_key, normalize_proclivities
from pyimos.worlds.map_files import read_map
from pyimos.worlds.mazes import Maze
from pyimos.worlds.rooms import Room

MAX_LIVES = 100_000
CHANGED_PHASE_STEPS = 1000
RESTORED_PHASE_STEPS = 200
CONTROL_STEPS = 20_000
PILLARED_ROOM_MAP = (
    "#########",
    "#.....+.#",
    "#.#...#.#",
    "#.......#",
    "#...#...#",
    "#.......#",
    "#.#...#.#",
    "#^......#",
    "#########",
)

Seeds = int | Iterable[int]


def run_lives(
    world: Any, learner: Any = "imos", steps: int = 3000, seeds: Seeds = 10, **options: Any
) -> pd.DataFrame:
    """Run one life per seed, and return them as a single trace.

    Parameters
    ----------
    world : str, path or World
        As for `pyimos.run`. An object is copied for each life.
    learner : str, path or Learner, default "imos"
        As for `pyimos.run`. An object is copied and reseeded for each life.
    steps : int, default 3000
        The length of each life.
    seeds : int or iterable of int, default 10
        The seeds, or their count starting from 0. Criterion b.5 needs at least six lives.
    **options
        Passed to `pyimos.run`.

    Returns
    -------
    pandas.DataFrame
        The concatenated traces, with the settings of every life in `attrs`.
    """

    def run_life(seed: int) -> pd.DataFrame:
        return run(copy.deepcopy(world), copy.deepcopy(learner), steps, seed, **options)

    return _run_for_seeds(run_life, seeds)


def run_readaptation(
    world: Any,
    learner: Any = "imos",
    steps: int = 3000,
    seeds: Seeds = 1,
    *,
    change: Mapping[str, Any] | None = None,
    away: int = CHANGED_PHASE_STEPS,
    **options: Any,
) -> pd.DataFrame:
    """Run lives in a world that changes and then changes back, as criterion b.3 requires.

    Each life has three phases: `steps` steps in the original world, `away` steps in the changed
    world, and 200 steps in the restored world.

    Parameters
    ----------
    world : str, path or World
        As for `run_lives`.
    learner : str, path or Learner, default "imos"
        As for `run_lives`.
    steps : int, default 3000
        The length of the first phase.
    seeds : int or iterable of int, default 1
        The seeds, or their count starting from 0.
    change : mapping, optional
        ``{"map": ..., "proclivities": ...}``. By default a maze becomes another maze and a room
        gets pillars. Other worlds have no default.
    away : int, default 1000
        The length of the second phase.
    **options
        Passed to `pyimos.Life`.

    Returns
    -------
    pandas.DataFrame
        The concatenated traces, with the settings of every life in `attrs`.

    Raises
    ------
    InputError
        If `change` is invalid, or is omitted for a world without a default.
    """
    steps, away = validate_steps(steps), validate_integer("away", away, 1, 10**9)

    def run_life(seed: int) -> pd.DataFrame:
        with Life(copy.deepcopy(world), copy.deepcopy(learner), seed=seed, **options) as life:
            forward_change = _get_default_change(life.world) if change is None else change
            if not forward_change or not isinstance(forward_change, Mapping):
                raise InputError(
                    'change must be {"map": ...} or {"proclivities": ...} for a '
                    f"{type(life.world).__name__}, not {format_value(change)}."
                )
            changes = {
                steps: forward_change,
                steps + away: _build_inverse_change(life.world, forward_change),
            }
            return life.run(steps + away + RESTORED_PHASE_STEPS, changes=changes).trace()

    return _run_for_seeds(run_life, seeds)


def assess(
    world: Any,
    learner: Any = "imos",
    steps: int = 3000,
    seeds: Seeds = 10,
    *,
    change: Mapping[str, Any] | None = None,
    per_life: bool = False,
    freeze: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Run the protocols that the seven criteria require, and evaluate the criteria.

    The protocols are `run_readaptation` for each seed, and one control life of random actions.

    Parameters
    ----------
    world : str, path or World
        As for `run_lives`.
    learner : str, path or Learner, default "imos"
        As for `run_lives`.
    steps : int, default 3000
        The length of each life's first phase.
    seeds : int or iterable of int, default 10
        The seeds, or their count starting from 0.
    change : mapping, optional
        As for `run_readaptation`. If it is omitted for a world without a default, the result
        of b.3 is missing.
    per_life : bool, default False
        As for `pyimos.criteria`.
    freeze : bool, default False
        As for `pyimos.run`.
    **options
        Options of the learner or the world, routed by name as in `pyimos.run`.

    Returns
    -------
    pandas.DataFrame
        The result of `pyimos.criteria`.
    """
    learner_options, world_options = split_options(world, learner, options)
    trace, control = run_assessment(
        world,
        learner,
        steps,
        seeds,
        change=change,
        freeze=freeze,
        learner_options=learner_options,
        world_options=world_options,
    )
    return criteria(trace, control=control, per_life=per_life)


def run_assessment(
    world: Any,
    learner: Any,
    steps: int,
    seeds: Seeds,
    *,
    change: Mapping[str, Any] | None,
    world_options: Mapping[str, Any],
    progress: Callable[[], object] = lambda: None,
    **options: Any,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the traces of `assess`: the lives, and the control. `progress` follows each life."""
    with Life(copy.deepcopy(world), "random", seed=-1, world_options=world_options) as life:
        change = _get_default_change(life.world) if change is None else change
        control = life.run(CONTROL_STEPS).trace()
    run_protocol: Callable[..., pd.DataFrame] = run_lives
    if change is not None:
        # The criteria other than b.3 read the longest phase, which must be the first.
        away = max(1, min(CHANGED_PHASE_STEPS, validate_steps(steps)))
        run_protocol = partial(run_readaptation, change=change, away=away)

    def run_life(seed: int) -> pd.DataFrame:
        trace = run_protocol(world, learner, steps, [seed], world_options=world_options, **options)
        trace.attrs["protocol"] = ASSESSMENT_PROTOCOL
        progress()
        return trace

    return _run_for_seeds(run_life, seeds), control


def _run_for_seeds(run_life: Callable[[int], pd.DataFrame], seeds: Seeds) -> pd.DataFrame:
    """Call `run_life` for each distinct seed, and concatenate the traces and their settings."""
    if isinstance(seeds, Real | str) or not isinstance(seeds, Iterable):
        seeds = range(validate_integer("seeds", seeds, 1, MAX_LIVES))
    traces = [run_life(seed) for seed in dict.fromkeys(seeds)]
    if not traces:
        raise InputError("seeds is empty, so there is no life to run.")
    settings_by_life: dict[str, LifeSettings] = {}
    for trace in traces:
        settings_by_life |= {name: life_settings(trace, name) for name in trace.attrs["lives"]}
    combined_trace = pd.concat(traces, ignore_index=True)
    combined_trace.attrs.update(settings_to_attrs(settings_by_life))
    return combined_trace


def _get_default_change(world: object) -> dict[str, Any] | None:
    if isinstance(world, Room):
        return {"map": PILLARED_ROOM_MAP}
    if isinstance(world, Maze):
        is_corridor = world.map_rows == read_map("corridor").rows
        return {"map": "small-loop" if is_corridor else "corridor"}
    return None


def _build_inverse_change(world: Any, change: Mapping[str, Any]) -> dict[str, Any]:
    """Return the change that undoes `change`. `world` must still be in its initial state."""
    interactions, features = Interactions(world.interactions), getattr(world, "features", {})
    inverse_change: dict[str, Any] = {
        "proclivities": {
            key: features[key]
            if key in features
            else interactions.proclivities[find_interaction_key(key, interactions, features)]
            for key in normalize_proclivities(change.get("proclivities", ()))
        }
    }
    if "map" in change:
        if getattr(world, "map_rows", None) is None:
            raise InputError(
                f"A {type(world).__name__} has no map_rows, so its map cannot be restored."
            )
        inverse_change["map"] = world.map_rows
    return inverse_change
