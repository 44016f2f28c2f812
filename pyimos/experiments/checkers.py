"""Conformance checks for custom worlds and learners."""

import inspect
from collections.abc import Callable
from typing import Any

import msgspec

from pyimos.core.errors import InputError, format_value
from pyimos.core.interactions import Interactions
from pyimos.core.random_streams import choose_uniformly, make_random_stream
from pyimos.core.registry import Factory
from pyimos.experiments.factories import build_learner, build_world
from pyimos.learners.interaction_updates import revalue_interaction
from pyimos.learners.protocol import Learner
from pyimos.learners.registry import LEARNERS
from pyimos.traces.columns import validate_custom_columns
from pyimos.traces.log import LifeLog
from pyimos.worlds.catalog import WORLDS
from pyimos.worlds.protocol import World, split_result

Labels = tuple[list[str], list[str]]  # actions, outcomes

DEFAULT_LABELS: Labels = (["a", "b", "c"], ["t", "f", "new"])
# These sort in the opposite order, and include pairs that concatenate to the same string.
ALTERNATIVE_LABELS: Labels = (["zz", "z", " "], ["é", "zé", ""])
# Indexed by action and outcome. The last outcome is not declared to the learner.
PROCLIVITY_TABLE: list[list[float]] = [[4, -3, 1], [-1, 2, 0.5], [0, -2, 3]]
RELOAD_INTERVAL_STEPS = 37
SEED_HINT = "Draw all random numbers from that seed."


def check_world(world: World | str | Factory, *, steps: int = 1000) -> None:
    """Check that a world follows the `World` protocol, by taking random actions in it.

    Parameters
    ----------
    world : World, str or callable
        A world object, a registered name, or a class that takes `seed`. A name or a class is
        also checked for reproducibility: the same seed must give the same life.
    steps : int, default 1000
        The number of random actions.

    Raises
    ------
    InputError
        At the first violation.
    """
    factory = WORLDS.get_factory(world) if isinstance(world, str) else world
    if not callable(factory) or (hasattr(factory, "enact") and not isinstance(factory, type)):
        _run_random_actions(factory, steps)
        return
    first_history, second_history = (
        _run_random_actions(_call_factory(factory, "world", seed=1), steps) for _ in range(2)
    )
    _require_equal_histories(
        first_history, second_history, "Two worlds with the same seed", SEED_HINT
    )


def _run_random_actions(world_object: object, step_count: int) -> list[object]:
    """Validate each step of a random policy, and return the outcomes and observed states."""
    world: Any = build_world(world_object, 0, {})
    interactions = Interactions(world.interactions)
    if not interactions:
        raise InputError("The world declares no interaction: world.interactions is empty.")
    if list(Interactions(world.interactions)) != list(interactions):
        raise InputError("world.interactions must be a list that can be iterated more than once.")
    columns = validate_custom_columns(getattr(world, "columns", ()))
    if columns and not hasattr(world, "observe"):
        raise InputError("The world has columns, but no observe() method to return their values.")
    random = make_random_stream("checker", 0)
    history: list[object] = []
    for _ in range(step_count):
        action = choose_uniformly(random, interactions.actions)
        outcome, returned_proclivity = split_result(world.enact(action))
        proclivity = interactions.resolve_proclivity(action, outcome, returned_proclivity)
        state = tuple(world.observe()) if columns else ()
        if len(state) != len(columns):
            raise InputError(f"observe() returned {len(state)} values for {len(columns)} columns.")
        history.append((outcome, proclivity, repr(state)))
    return history


def check_learner(kind: str | Factory, *, steps: int = 600, **options: Any) -> None:
    """Check that a learner class follows the `Learner` protocol.

    The learner must choose only declared actions, accept undeclared outcomes, be reproducible
    from its seed, and be invariant to the renaming of labels. Revaluing and saving are also
    checked if it supports them.

    Parameters
    ----------
    kind : str or callable
        A registered name, or a class that is called as ``Kind(interactions, seed=seed)``.
    steps : int, default 600
        The length of each test life.
    **options
        Keyword arguments for the learner's constructor.

    Raises
    ------
    InputError
        At the first violation.
    """
    factory: Any = LEARNERS.get_factory(kind) if isinstance(kind, str) else kind

    def create_learner(interactions: Interactions) -> Learner:
        learner = _call_factory(factory, "learner", list(interactions), seed=1, **options)
        return build_learner(learner, Interactions(interactions), 1, {})

    def reload_learner(learner: Any) -> Learner:
        try:
            state = msgspec.json.decode(msgspec.json.encode(learner.state()))
        except TypeError as error:
            raise InputError(f"The learner's state must be JSON-serializable: {error}.") from error
        reloaded_learner: Learner = factory.from_state(state)
        return reloaded_learner

    reference_history = _run_test_life(create_learner, DEFAULT_LABELS, steps)
    _require_equal_histories(
        reference_history,
        _run_test_life(create_learner, DEFAULT_LABELS, steps),
        "Two learners with the same seed",
        SEED_HINT,
    )
    _require_equal_histories(
        reference_history,
        _run_test_life(create_learner, ALTERNATIVE_LABELS, steps),
        "A learner and one with other labels",
        "Do not parse, sort or concatenate labels.",
    )
    if hasattr(factory, "from_state"):
        _require_equal_histories(
            reference_history,
            _run_test_life(create_learner, DEFAULT_LABELS, steps, reload_learner),
            "A learner and its saved copy",
            "Save all of its state.",
        )


def _run_test_life(
    create_learner: Callable[[Interactions], Learner],
    labels: Labels,
    step_count: int,
    reload_learner: Callable[[Any], Learner] | None = None,
) -> list[object]:
    """Return the action indexes of a life in a small world with a hidden state."""
    actions, outcomes = labels
    interactions = Interactions(
        (action, outcome, PROCLIVITY_TABLE[action_index][outcome_index])
        for action_index, action in enumerate(actions)
        for outcome_index, outcome in enumerate(outcomes[:-1])
    )
    log = LifeLog(create_learner(interactions), interactions, {})
    action_indexes: list[object] = []
    state = 0
    for step in range(step_count):
        if reload_learner is not None and step % RELOAD_INTERVAL_STEPS == 0:
            pending_action = log.action
            log = LifeLog(reload_learner(log.learner), log.interactions, {})
            _require_equal_histories(
                [pending_action],
                [log.action],
                "A learner and its saved copy",
                "Save its pending action.",
            )
        if step == step_count // 2 and hasattr(log.learner, "revalue"):
            revalue_interaction(log.learner, log.interactions, actions[0], outcomes[0], -1.5)
        action_index = actions.index(log.action)
        action_indexes.append(action_index)
        state = (state + action_index + 1) % 5
        outcome_index = 2 if state == 4 else state % 2
        log.step(outcomes[outcome_index], PROCLIVITY_TABLE[action_index][outcome_index])
    return action_indexes


def _call_factory(factory: Factory, category: str, *arguments: object, **options: object) -> Any:
    try:
        inspect.signature(factory).bind(*arguments, **options)
    except TypeError as error:
        signature = "(interactions, seed=0)" if arguments else "(seed=0)"
        raise InputError(
            f"A {category} class must be callable as Kind{signature}: {error}."
        ) from error
    return factory(*arguments, **options)


def _require_equal_histories(
    expected_history: list[object], actual_history: list[object], subject: str, hint: str
) -> None:
    pairs = zip(expected_history, actual_history, strict=True)
    for step, (expected, actual) in enumerate(pairs, 1):
        if expected != actual:
            raise InputError(
                f"{subject} diverged at step {step}: "
                f"{format_value(expected)} != {format_value(actual)}. {hint}"
            )
