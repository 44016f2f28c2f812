"""Converting a planner's memory from format versions 1 and 2.

Those have a context tree, which is a variable-order Markov model, in place of the improviser.
"""

from collections import Counter
from random import Random
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import field

from pyimos.core.array_storage import validate_indices
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.controller import MAX_EVIDENCE_NATS
from pyimos.learners.planner.state_merging import NONE
from pyimos.learners.planner.stochastic.experience import MAX_HISTORY_STEPS, MAX_TRANSITIONS
from pyimos.learners.planner.stochastic.improviser import Improviser
from pyimos.learners.planner.stochastic.serialization import encode_improviser
from pyimos.learners.planner.validation import Count, validate_field

MAX_CONTEXT_LENGTH = 8  # interactions
FITTING_STEPS = 2000  # whose budget is spent at once, so that the planner resumes with a model


class _ContextTree(msgspec.Struct):
    """Context 0 is the root. Its children add the last outcome, and deeper ones an interaction."""

    branches: list[tuple[int, int]]  # (parent, symbol) of each context except the root
    links: list[tuple[int, int, int]]  # (context, interaction, next context)
    weights: list[Annotated[float, msgspec.Meta(gt=0, le=1e9)]]
    recent_interactions: list[int] = field(name="past")  # newest first
    step_count: Count = field(name="steps")


class _Explorer(msgspec.Struct):
    history: list[int] = field(name="walk")


class _Executor(msgspec.Struct):
    edges: list[list[tuple[int, int, int]]]


class _Memory(msgspec.Struct):
    tree: _ContextTree = field(name="contexts")
    explorer: _Explorer | None
    executor: _Executor | None = field(name="pilot")


def migrate_memory(memory: dict[str, Any], alphabet: Alphabet) -> dict[str, Any]:
    """Return `memory` in the current format."""
    if "contexts" not in memory:
        return memory
    stored = msgspec.convert(memory, _Memory)
    history = [] if stored.explorer is None else stored.explorer.history
    validate_indices("explorer.walk", history, len(alphabet.interaction_keys))
    edges = [] if stored.executor is None else stored.executor.edges
    # A partial machine is no longer validated, so its attempt ends here.
    is_partial = any(edge[0] == NONE for row in edges for edge in row)
    return memory | {
        "explorer": None if is_partial else memory["explorer"],
        "improviser": encode_improviser(_convert_tree(stored.tree, history, alphabet)),
        "deficit": 0.0,
        "evidence": 0.0 if stored.executor is None else MAX_EVIDENCE_NATS,
        "random_walk": 0,
    }


def _convert_tree(tree: _ContextTree, history: list[int], alphabet: Alphabet) -> Improviser:
    """Return an improviser with the counts of `tree`. `history` is its last steps, if known."""
    interaction_count = len(alphabet.interaction_keys)
    validate_field("contexts.links", len(tree.links) == len(tree.weights) <= MAX_TRANSITIONS)
    validate_indices("contexts.links", [link[1] for link in tree.links], interaction_count)
    validate_indices("contexts.past", tree.recent_interactions, interaction_count)
    outcomes = {
        context: symbol for context, (parent, symbol) in enumerate(tree.branches, 1) if not parent
    }
    validate_indices("contexts.branches", [*outcomes.values()], alphabet.outcome_count)

    improviser = Improviser(alphabet)
    experience = improviser.experience
    if tree.step_count > len(history):
        for interaction in _reconstruct_history(tree, alphabet):
            improviser.observe_step(interaction)
        experience.outcome = NONE
    for interaction in history:
        improviser.observe_step(interaction)
    if tree.step_count > len(history):
        for (context, interaction, _), weight in zip(tree.links, tree.weights, strict=True):
            if context in outcomes:
                experience.set_count(outcomes[context], interaction, weight)
        experience.step_count, improviser.state.is_on_trial = tree.step_count, False
        if tree.recent_interactions:
            experience.set_outcome(alphabet.interaction_outcomes[tree.recent_interactions[0]])
        improviser.markov_policy.values = np.where(experience.row_counts.any(axis=1), 0, np.nan)
        improviser.markov_policy.update_statistics()
        improviser.state.cusum, random = 0.0, Random(0)
        for _ in range(FITTING_STEPS):
            improviser.improve_model(random)
    return improviser


def _reconstruct_history(tree: _ContextTree, alphabet: Alphabet) -> list[int]:
    """Return a history that has the statistics of the deep contexts, by using up their counts."""
    children = {branch: context for context, branch in enumerate(tree.branches, 1)}
    counts = [Counter[int]() for _ in range(len(tree.branches) + 1)]
    validate_indices("contexts.links", [link[0] for link in tree.links], len(counts))
    for (context, interaction, _), weight in zip(tree.links, tree.weights, strict=True):
        counts[context][interaction] = round(weight)
    history = [interaction for interaction, _ in counts[0].most_common(1)]
    random = Random(0)
    while 0 < len(history) < MAX_HISTORY_STEPS:
        path, context = [], 0
        recent_interactions = history[: -MAX_CONTEXT_LENGTH - 1 : -1]
        for symbol in (alphabet.interaction_outcomes[history[-1]], *recent_interactions):
            if not (context := children.get((context, symbol), 0)):
                break
            path.append(counts[context])
        if not path or not (choices := +path[0]):
            break
        for deeper_counts in path[1:]:
            choices = (deeper_counts & choices) or choices
        history += random.choices(list(choices), list(choices.values()))
        for path_counts in path:
            path_counts[history[-1]] -= 1
    return history
