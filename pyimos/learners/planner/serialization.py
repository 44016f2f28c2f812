"""The stored form of a planner's controller.

A hypothesis is stored as its history and checkpoint, and is rebuilt on loading.
"""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import field

from pyimos.core.array_storage import validate_indices
from pyimos.core.arrays import Int32Array
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.controller import MAX_ACTIONS, MAX_EVIDENCE_NATS, Controller
from pyimos.learners.planner.explorer import Explorer
from pyimos.learners.planner.hypothesis import (
    MAX_HISTORY_STEPS,
    Hypothesis,
    HypothesisCheckpoint,
    Prior,
)
from pyimos.learners.planner.likelihood import MAX_NOISE
from pyimos.learners.planner.migration import migrate_memory
from pyimos.learners.planner.policy_executor import ExecutorState, PolicyExecutor
from pyimos.learners.planner.relation_kernels import MAX_WORD_LENGTH
from pyimos.learners.planner.relations import IdentityRelation
from pyimos.learners.planner.state_merging import NEXT_STATE, NONE
from pyimos.learners.planner.stochastic.serialization import decode_improviser, encode_improviser
from pyimos.learners.planner.validation import Count, validate_field

MAX_STORED_RELATIONS = 40
# By state and action: (next state, output, vote margin)
StoredEdges = list[list[tuple[int, int, int]]]


class _StoredExplorer(msgspec.Struct):
    prior: Prior = field(name="lore")
    history: list[int] = field(name="walk")
    checkpoint: HypothesisCheckpoint = field(name="basis")
    action_queue: list[int] = field(name="queue")


class _StoredExecutor(msgspec.Struct):
    edges: StoredEdges
    visit_counts: list[list[int]] = field(name="counts")
    state: ExecutorState = field(name="course")


class _StoredController(msgspec.Struct):
    prior: Prior = field(name="lore")
    accepted_machines: list[StoredEdges] = field(name="machines")
    steps_over_limit: Count = field(name="strain")
    deficit: float
    evidence: Annotated[float, msgspec.Meta(le=MAX_EVIDENCE_NATS)]
    random_walk_steps: Count = field(name="random_walk")
    improviser: Any
    explorer: _StoredExplorer | None
    executor: _StoredExecutor | None = field(name="pilot")


def encode_controller(controller: Controller) -> Any:
    """Return `controller` as JSON-compatible data."""
    explorer, executor = controller.explorer, controller.executor
    stored = _StoredController(
        controller.prior,
        [edges.tolist() for edges in controller.accepted_machines],
        controller.steps_over_limit,
        controller.deficit,
        controller.evidence,
        controller.random_walk_steps,
        encode_improviser(controller.improviser),
        None if explorer is None else _encode_explorer(explorer),
        None if executor is None else _encode_executor(executor),
    )
    return msgspec.to_builtins(stored)


def restore_controller(controller: Controller, memory: Any) -> None:
    """Load `memory` into a new `controller`. Raise ValueError if `memory` is inconsistent."""
    alphabet = controller.alphabet
    stored = msgspec.convert(migrate_memory(memory, alphabet), _StoredController)
    _validate_prior("lore", stored.prior, alphabet)
    controller.prior = stored.prior
    machines = [_decode_edges("machines", rows, alphabet) for rows in stored.accepted_machines]
    validate_field("machines", all((edges[:, :, NEXT_STATE] != NONE).all() for edges in machines))
    controller.accepted_machines = machines
    controller.steps_over_limit, controller.deficit = stored.steps_over_limit, stored.deficit
    controller.evidence, controller.random_walk_steps = stored.evidence, stored.random_walk_steps
    controller.improviser = decode_improviser(stored.improviser, alphabet)
    controller.explorer = (
        None if stored.explorer is None else _decode_explorer(stored.explorer, alphabet)
    )
    if stored.executor is not None:
        controller.executor = _decode_executor(stored.executor, stored.prior, alphabet)
        validate_field("pilot.edges", controller.executor.is_complete or stored.explorer is None)


def _encode_explorer(explorer: Explorer) -> _StoredExplorer:
    hypothesis = explorer.hypothesis
    return _StoredExplorer(
        hypothesis.prior, hypothesis.history.tolist(), hypothesis.checkpoint, explorer.action_queue
    )


def _encode_executor(executor: PolicyExecutor) -> _StoredExecutor:
    return _StoredExecutor(executor.edges.tolist(), executor.visit_counts.tolist(), executor.state)


def _decode_explorer(stored: _StoredExplorer, alphabet: Alphabet) -> Explorer:
    history, checkpoint = stored.history, stored.checkpoint
    validate_field("interactions", len(alphabet.actions) <= MAX_ACTIONS)
    validate_field("explorer.walk", len(history) < MAX_HISTORY_STEPS)
    validate_indices("explorer.walk", history, len(alphabet.interaction_keys))
    validate_indices("explorer.queue", stored.action_queue, len(alphabet.actions))
    validate_field("explorer.basis.steps", 0 <= checkpoint.step_count <= len(history))
    validate_field("explorer.basis.matching", checkpoint.merge_threshold > 0)
    validate_field("explorer.basis.noise", 0 < checkpoint.noise <= MAX_NOISE)
    validate_indices("explorer.basis.anchors", checkpoint.merged_nodes, checkpoint.step_count + 1)
    _validate_relations("explorer.basis.laws", checkpoint.relations, alphabet)
    _validate_prior("explorer.lore", stored.prior, alphabet)
    explorer = Explorer(Hypothesis(alphabet, stored.prior))
    explorer.hypothesis.replay_history(history, checkpoint)
    explorer.action_queue = stored.action_queue
    return explorer


def _decode_executor(stored: _StoredExecutor, prior: Prior, alphabet: Alphabet) -> PolicyExecutor:
    edges = _decode_edges("pilot.edges", stored.edges, alphabet)
    validate_indices("pilot.course.state", [stored.state.machine_state], len(edges))
    validate_indices("pilot.course.queue", stored.state.action_queue, len(alphabet.actions))
    executor = PolicyExecutor(alphabet, prior, edges, stored.state)
    executor.visit_counts = np.array(stored.visit_counts, np.int64).reshape(edges.shape[:2])
    return executor


def _decode_edges(key: str, rows: StoredEdges, alphabet: Alphabet) -> Int32Array:
    validate_field(key, 0 < len(rows) <= MAX_HISTORY_STEPS)
    edges = np.reshape(rows, (len(rows), len(alphabet.actions), 3))
    upper_bounds = len(rows), len(alphabet.interaction_keys), MAX_HISTORY_STEPS
    return validate_indices(key, edges, upper_bounds, (NONE, 0, 0))


def _validate_prior(key: str, prior: Prior, alphabet: Alphabet) -> None:
    counts = prior.interaction_counts
    _validate_relations(f"{key}.laws", prior.relations, alphabet)
    validate_field(f"{key}.noise", 0 < prior.noise <= MAX_NOISE)
    validate_field(f"{key}.counts", len(counts) <= len(alphabet.interaction_keys))
    validate_field(f"{key}.counts", min(counts, default=0) >= 0)


def _validate_relations(key: str, relations: list[IdentityRelation], alphabet: Alphabet) -> None:
    validate_field(key, len(relations) <= MAX_STORED_RELATIONS)
    for word, self_loops in relations:
        validate_field(key, 1 <= len(word) <= MAX_WORD_LENGTH)
        validate_field(key, bool(self_loops) == (len(word) == 1))
        validate_indices(key, word, len(alphabet.actions))
        validate_indices(key, self_loops, len(alphabet.interaction_keys))
