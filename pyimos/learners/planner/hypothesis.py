"""The hypothesis: the smallest partial Mealy machine that the history supports."""

import msgspec
import numpy as np

from pyimos.core.arrays import Float64Array, Int32Array
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.finite_memory import find_memory_length
from pyimos.learners.planner.likelihood import (
    INITIAL_NOISE,
    MAX_SURPRISAL_NATS,
    estimate_noise_from_repeats,
    estimate_noise_from_states,
    fit_likelihood_model,
    update_cusum,
)
from pyimos.learners.planner.mealy_machine import extract_reachable_machine
from pyimos.learners.planner.move_sensors import find_move_sensors
from pyimos.learners.planner.relation_miner import RelationMiner
from pyimos.learners.planner.relations import IdentityRelation, RelationSet
from pyimos.learners.planner.state_merging import (
    NEXT_STATE,
    NONE,
    OUTPUT,
    REJECTION_THRESHOLD_NATS,
    VOTE_MARGIN,
    LikelihoodModel,
    add_votes,
    compress_paths,
    find_best_merge,
    find_root,
    make_empty_pta,
    merge_states,
)

MAX_HISTORY_STEPS = 6000
# The score required of a merge that no relation implies. Adjacent outcomes observe the same walls,
# so the score overstates the evidence: this value corresponds to about five cells of a maze.
INITIAL_MERGE_THRESHOLD_NATS = 80.0
MAX_PRIOR_STEPS = 500  # the total pseudocount that earlier histories contribute to a new one
SAMPLED_NODE_COUNT = 20  # merge candidates per rebuild, in addition to previously merged nodes


class Prior(msgspec.Struct, frozen=True):
    """The knowledge that transfers from one hypothesis to the next."""

    relations: list[IdentityRelation] = msgspec.field(default_factory=list, name="laws")
    interaction_counts: list[float] = msgspec.field(default_factory=list, name="counts")
    noise: float = INITIAL_NOISE

    def pad_counts(self, size: int) -> Float64Array:
        """Return `interaction_counts`, padded to `size` with zeros for newer interactions."""
        counts = np.array(self.interaction_counts, np.float64)
        return np.pad(counts, (0, size - len(counts)))


class HypothesisCheckpoint(msgspec.Struct, frozen=True):
    """The inputs of the last rebuild, other than the history."""

    step_count: int = msgspec.field(name="steps")
    relations: list[IdentityRelation] = msgspec.field(name="laws")
    merged_nodes: list[int] = msgspec.field(name="anchors")
    merge_threshold: float = msgspec.field(name="matching")
    noise: float


class Hypothesis:
    """Merges the states of a prefix tree incrementally, by relations and by log-likelihood ratio.

    A single merge is never undone. Instead the whole hypothesis is rebuilt from the history, so
    that later steps can refute earlier merges.

    Attributes
    ----------
    step_count : int
        The length of the history.
    state_count : int
        The number of states after merging.
    cusum : float
        The CUSUM statistic of the mismatches since the last rebuild, in nats.
    move_sensors : dict
        The sensor of each move that has one, as of the last rebuild.
    was_untried, was_mismatch : bool
        Whether the edge of the last step was untried, or predicted another output.
    """

    relations: RelationSet
    likelihood: LikelihoodModel
    cusum: float

    def __init__(self, alphabet: Alphabet, prior: Prior) -> None:
        self._alphabet = alphabet
        self._history_buffer = np.zeros(MAX_HISTORY_STEPS, np.int32)
        self.pta = make_empty_pta(MAX_HISTORY_STEPS + 1, len(alphabet.actions))
        self.prior = prior
        self.step_count = 0
        self._build_from_checkpoint(
            HypothesisCheckpoint(0, prior.relations, [], INITIAL_MERGE_THRESHOLD_NATS, prior.noise)
        )

    @property
    def history(self) -> Int32Array:
        """The interaction index of each step."""
        return self._history_buffer[: self.step_count]

    @property
    def current_state(self) -> int:
        return int(self.pta.parents[self.step_count])

    def export_prior(self) -> Prior:
        """Return the prior for a later hypothesis."""
        counts = self._count_interactions(self.step_count)
        counts *= MAX_PRIOR_STEPS / max(counts.sum(), MAX_PRIOR_STEPS)
        return Prior(self.relations.members, counts.tolist(), self.noise)

    def extract_machine(self) -> Int32Array:
        """Return the edges that are reachable from the current state, which becomes state 0."""
        return extract_reachable_machine(self.pta.edges, self.current_state)

    def add_step(self, interaction: int) -> None:
        if len(self.likelihood.surprisal) <= interaction:
            self._refit_likelihood(self.relations.members)
        edges, state = self.pta.edges, self.current_state
        action = int(self._alphabet.interaction_actions[interaction])
        next_state, output = edges[state, action, :VOTE_MARGIN].tolist()
        self._history_buffer[self.step_count] = interaction
        self.step_count += 1
        self.was_untried = next_state == NONE
        self.was_mismatch = not self.was_untried and output != interaction
        add_votes(edges, state, action, interaction, 1)
        if self.was_untried:
            edges[state, action, NEXT_STATE] = self.step_count
            if self._memory_length:
                self._merge_by_memory(self.step_count)
        else:
            self.pta.parents[self.step_count] = next_state
            self.cusum = update_cusum(self.cusum, self.was_mismatch, self.likelihood, interaction)
        self._apply_relations()
        if self.was_untried and self.step_count % 2 == 0:
            self._merge_greedily([self.step_count])

    def compute_surprisal(self, interaction: int) -> float:
        """Return the surprisal of `interaction` as the next step, in nats."""
        action = self._alphabet.interaction_actions[interaction]
        next_state, output, _ = self.pta.edges[self.current_state, action].tolist()
        if next_state != NONE:
            return self.noise if output == interaction else self.likelihood.mismatch_log_odds
        surprisals = self.likelihood.surprisal
        return (
            float(surprisals[interaction]) if interaction < len(surprisals) else MAX_SURPRISAL_NATS
        )

    def rebuild_from_history(self, *, raise_threshold: bool = False) -> None:
        """Discard all merges and infer them again.

        `raise_threshold` adds 2 nats to the merge threshold, if any merge has depended on it.
        """
        increment = 2 * (raise_threshold and bool(self._merged_nodes))
        self._build_from_checkpoint(
            HypothesisCheckpoint(
                self.step_count,
                self.relations.members,
                self._merged_nodes,
                self.checkpoint.merge_threshold + increment,
                self.noise,
            )
        )

    def replay_history(self, history: list[int], checkpoint: HypothesisCheckpoint) -> None:
        """Repeat the rebuild at `checkpoint`, and then add the remaining steps of `history`."""
        self.step_count = checkpoint.step_count
        self._history_buffer[: self.step_count] = history[: self.step_count]
        self._build_from_checkpoint(checkpoint)
        for interaction in history[checkpoint.step_count :]:
            self.add_step(interaction)

    def _build_from_checkpoint(self, checkpoint: HypothesisCheckpoint) -> None:
        self.checkpoint = checkpoint
        self.cusum = 0.0
        self.was_untried = self.was_mismatch = False
        pta, history, node_count = self.pta, self.history, self.step_count + 1
        nodes = np.arange(node_count)
        pta.parents[:node_count] = nodes
        pta.edges[:node_count] = NONE, 0, 0
        chain = nodes[:-1], self._alphabet.interaction_actions[history]
        pta.edges[*chain, NEXT_STATE], pta.edges[*chain, OUTPUT] = nodes[1:], history
        pta.edges[*chain, VOTE_MARGIN] = 1

        # False relations inflate the noise estimate, which then admits more of them. Consecutive
        # repeats need no relation, so they give an upper bound, but are too few for an estimate.
        max_noise = 2.5 * estimate_noise_from_repeats(history, self._alphabet.interaction_actions)
        self.noise = min(checkpoint.noise, max_noise)
        self._refit_likelihood([])
        self._memory_length = find_memory_length(
            history, self._alphabet.interaction_actions, self.likelihood.surprisal
        )
        self._nodes_by_memory: dict[bytes, int] = {}
        if self._memory_length:
            for node in range(self._memory_length, node_count):
                self._merge_by_memory(node)
        else:
            miner = RelationMiner(
                pta, node_count, self.likelihood, self.noise, checkpoint.relations
            )
            self.relations = miner.extend_relations(self.relations)
        self._apply_relations()
        states = pta.parents[: self.step_count]
        noise = estimate_noise_from_states(history, states, self.relations, self.prior.noise)
        self.noise = min(noise, max_noise)
        self._refit_likelihood(self.relations.members)
        roots = np.flatnonzero(pta.parents[:node_count] == nodes)
        sampled_roots = roots[:: 1 + len(roots) // SAMPLED_NODE_COUNT].tolist()
        self._merged_nodes: list[int] = []
        self._merge_greedily([*checkpoint.merged_nodes, self.step_count, *sampled_roots])
        state_edges = pta.edges[np.flatnonzero(pta.parents[:node_count] == nodes)]
        self.move_sensors = find_move_sensors(state_edges, self.relations, self.noise)

    def _refit_likelihood(self, relations: list[IdentityRelation]) -> None:
        """Fit on the steps up to the checkpoint only, so that loading reproduces the model."""
        counts = self._count_interactions(self.checkpoint.step_count)
        interaction_actions = self._alphabet.interaction_actions
        self.likelihood = fit_likelihood_model(counts, interaction_actions, self.noise)
        self.relations = RelationSet(relations, interaction_actions, counts > 0)

    def _count_interactions(self, step_count: int) -> Float64Array:
        size = len(self._alphabet.interaction_keys)
        counts = np.bincount(self._history_buffer[:step_count], minlength=size)
        return counts + self.prior.pad_counts(size)

    def _apply_relations(self) -> None:
        self.relations.merge_endpoints(self.pta, self.likelihood, self.step_count + 1)
        self.state_count = compress_paths(self.pta, self.step_count + 1)

    def _merge_by_memory(self, node: int) -> None:
        """Merge `node` with the first one that followed the same interactions."""
        key = self._history_buffer[node - self._memory_length : node].tobytes()
        first_node, parents = self._nodes_by_memory.setdefault(key, node), self.pta.parents
        if find_root(parents, first_node) != find_root(parents, node):
            merge_states(self.pta, self.likelihood, first_node, node, -REJECTION_THRESHOLD_NATS)

    def _merge_greedily(self, nodes: list[int]) -> None:
        """Merge each of `nodes` with its best match, highest score first."""
        pta, threshold = self.pta, self.checkpoint.merge_threshold
        while nodes:
            candidates = [
                (*find_best_merge(pta, self.likelihood, self.step_count + 1, root), root)
                for root in dict.fromkeys(pta.parents[nodes].tolist())
            ]
            best_score, matching_node, node = max(candidates)
            if best_score < threshold:
                return
            merge_states(pta, self.likelihood, node, matching_node, threshold)
            self._merged_nodes.append(node)
            self._apply_relations()
            nodes = [root for score, _, root in candidates if score >= 0.6 * threshold]
