"""Selecting the model that chooses the planner's actions."""

from random import Random

import numpy as np
from msgspec.structs import replace

from pyimos.core.arrays import Int32Array
from pyimos.core.random_streams import choose_uniformly
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.explorer import Explorer
from pyimos.learners.planner.hypothesis import MAX_HISTORY_STEPS, Hypothesis, Prior
from pyimos.learners.planner.likelihood import MAX_NOISE
from pyimos.learners.planner.mealy_machine import localize_state
from pyimos.learners.planner.policy_executor import ExecutorState, PolicyExecutor
from pyimos.learners.planner.state_merging import NEXT_STATE, NONE, OUTPUT, VOTE_MARGIN
from pyimos.learners.planner.stochastic.improviser import Improviser

MAX_ACTIONS = 32  # with more actions, only the stochastic models are used
MAX_STORED_MACHINES = 8
# The limits of an attempt to infer a machine
MIN_ATTEMPT_STEPS = 500  # before it can be abandoned for its noise or its predictions
# By whether it has found sensing actions: while few steps merge, and while moves are irreversible
UNMERGED_STEP_LIMITS, IRREVERSIBLE_STEP_LIMITS = (400, 1300), (1300, 2600)
MAX_STATES_PER_STEP = 0.75
OVER_LIMIT_GRACE_STEPS = 200  # since the next rebuild often corrects a poor one
REFUTATION_STEPS = 70  # the part of that grace that each refuted machine uses up
# A hypothesis cannot predict its untried edges, so it may trail the stochastic model by this much
# per step. The deficit is the CUSUM statistic of the rest.
DEFICIT_ALLOWANCE_NATS, MAX_DEFICIT_NATS = 0.5, 120.0
CYCLE_SEARCH_STEPS = 600  # at the end of the history, to find a good cycle in a partial machine
MIN_NORMALIZED_GAIN = 0.5  # of that cycle, where 0 is the mean proclivity and 1 the maximum

# The evidence is the log-likelihood ratio of the machine against the stochastic model, on steps
# that both predicted in advance. The upper limit lets later steps overturn it.
MIN_EVIDENCE_NATS, MAX_EVIDENCE_NATS = -10.0, 40.0
MACHINE_PREFERENCE_NATS = 0.005  # per step, so that a tie goes to the machine
# A tour visits only the states that a machine has. A random walk also finds those that it lacks.
RANDOM_WALK_STEPS = 300  # unless the evidence reaches its limit
MIN_EXPERIENCE_STEPS = 1000  # until which the walk continues, to give the search its data
BACKGROUND_SEARCH_INTERVAL = 3  # steps, after that, while a machine chooses the actions


class Controller:
    """Explores until a machine is complete, validates it, and exploits it until it is rejected.

    The `improviser` learns from every step, and takes over if it predicts better than the machine.

    ==========  ==========  ================================================================
    `explorer`  `executor`  Phase
    ==========  ==========  ================================================================
    set         None        Exploration
    set         set         Validation of a machine, while the hypothesis still records
    None        set         Exploitation of an accepted machine, or of part of a large one
    None        None        Acting on the stochastic model, until the world changes
    ==========  ==========  ================================================================
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.improviser = Improviser(alphabet)
        self.accepted_machines: list[Int32Array] = []  # newest first
        self.prior = Prior()
        self.steps_over_limit = 0  # in the current attempt
        self.deficit = 0.0
        self.evidence = 0.0
        self.random_walk_steps = 0  # remaining
        self.explorer: Explorer | None = None
        self.executor: PolicyExecutor | None = None
        self._start_exploration()

    def choose_action(self, random: Random) -> int:
        if self._is_search_due():
            self.improviser.improve_model(random)
        if self.executor is None and self.explorer is not None:
            action = self.explorer.choose_action(random)
            if action != NONE:
                return action
            hypothesis = self.explorer.hypothesis
            self._start_validation(hypothesis.extract_machine(), 0, hypothesis)
            self.random_walk_steps = RANDOM_WALK_STEPS
        if self.executor is None:
            return self.improviser.choose_action(random)
        if self.random_walk_steps and not self.executor.is_touring:
            self._count_random_step()
            return choose_uniformly(random, range(len(self.alphabet.actions)))
        return self.executor.choose_action(random)

    def observe_step(self, interaction: int) -> None:
        surprisal, executor = self.improviser.observe_step(interaction), self.executor
        if executor is not None:
            action = int(self.alphabet.interaction_actions[interaction])
            advantage = surprisal - executor.observe_step(action, interaction)
            evidence = self.evidence + advantage + MACHINE_PREFERENCE_NATS
            self.evidence = min(evidence, MAX_EVIDENCE_NATS)
        elif self.explorer is not None:
            deficit = self.explorer.hypothesis.compute_surprisal(interaction) - surprisal
            self.deficit = max(0.0, self.deficit + deficit - DEFICIT_ALLOWANCE_NATS)
        if self.explorer is not None:
            self._advance_attempt(self.explorer, interaction)
        elif executor is None:
            self.improviser.evaluate_step(interaction)
            if self.improviser.has_detected_change:
                self.improviser = Improviser(self.alphabet)
                self._start_exploration()
        elif self._is_refuted(executor):
            self.prior, self.executor = replace(self.prior, noise=executor.noise), None
            # A machine that had been the better model fails because the world has changed.
            if self.evidence > 0:
                self._start_exploration()
            else:
                self._start_improvising()

    def predict_interaction(self, action: int) -> int:
        """Return the interaction that the active model predicts for `action`, or NONE."""
        if self.executor is not None:
            edge = self.executor.edges[self.executor.state.machine_state, action]
        elif self.explorer is not None:
            hypothesis = self.explorer.hypothesis
            edge = hypothesis.pta.edges[hypothesis.current_state, action]
        else:
            return self.improviser.predict_interaction(action)
        return NONE if edge[NEXT_STATE] == NONE else int(edge[OUTPUT])

    def _is_search_due(self) -> bool:
        """Return whether the improviser gets this step's budget."""
        if self.explorer is None:
            if self.executor is None:
                return True
            if not self.executor.has_recent_mismatch:  # such a machine cannot be outpredicted
                return False
        step_count = self.improviser.experience.step_count
        return step_count < MIN_EXPERIENCE_STEPS or step_count % BACKGROUND_SEARCH_INTERVAL == 0

    def _is_refuted(self, executor: PolicyExecutor) -> bool:
        return executor.is_rejected or self.evidence < MIN_EVIDENCE_NATS

    def _is_accepted(self, edges: Int32Array) -> bool:
        return any(
            np.array_equal(machine[:, :, NEXT_STATE], edges[:, :, NEXT_STATE])
            for machine in self.accepted_machines
        )

    def _count_random_step(self) -> None:
        if self.improviser.experience.step_count >= MIN_EXPERIENCE_STEPS:
            is_convincing = self.evidence == MAX_EVIDENCE_NATS
            self.random_walk_steps = 0 if is_convincing else self.random_walk_steps - 1
        else:
            self.random_walk_steps = max(self.random_walk_steps - 1, 1)

    def _start_exploration(self) -> None:
        if len(self.alphabet.actions) <= MAX_ACTIONS:
            self.steps_over_limit, self.deficit = 0, 0.0
            self.explorer = Explorer(Hypothesis(self.alphabet, self.prior))

    def _start_improvising(self) -> None:
        self.explorer = None
        self.improviser.state.cusum = 0.0

    def _advance_attempt(self, explorer: Explorer, interaction: int) -> None:
        hypothesis, executor = explorer.hypothesis, self.executor
        if executor is None:
            explorer.observe_step(interaction)
            # A rebuild can raise the noise estimate, which may explain a machine's mismatches.
            if hypothesis.checkpoint.step_count == hypothesis.step_count:
                self._match_accepted_machines(hypothesis)
        else:
            hypothesis.add_step(interaction)
            if self._is_refuted(executor):
                self.executor = None
                hypothesis.rebuild_from_history(raise_threshold=True)
                if self.evidence < MIN_EVIDENCE_NATS and not self._is_accepted(executor.edges):
                    self.steps_over_limit += REFUTATION_STEPS
                self._match_accepted_machines(hypothesis)
        if self.executor is None:
            self._enforce_attempt_limits(hypothesis)
        elif self.executor.is_validated or hypothesis.step_count == MAX_HISTORY_STEPS:
            self._accept_machine(self.executor.edges)

    def _match_accepted_machines(self, hypothesis: Hypothesis) -> None:
        """Start validating the accepted machine that best explains the history, if any does."""
        best_score = 0.0
        for edges in self.accepted_machines:
            score, state = localize_state(
                edges, hypothesis.likelihood, hypothesis.history, self.alphabet.interaction_actions
            )
            if score > best_score:
                best_score, best_edges, best_state = score, edges, state
        if best_score:
            self._start_validation(best_edges.copy(), best_state, hypothesis)

    def _start_validation(self, edges: Int32Array, state: int, hypothesis: Hypothesis) -> None:
        self.prior = hypothesis.export_prior()
        self.executor = PolicyExecutor(self.alphabet, self.prior, edges, ExecutorState(state))
        self.executor.start_transition_tour()
        self.evidence, self.random_walk_steps = 0.0, 0

    def _accept_machine(self, edges: Int32Array) -> None:
        self.explorer, self.random_walk_steps = None, 0
        other_machines = [
            machine
            for machine in self.accepted_machines
            if not np.array_equal(machine[:, :, :VOTE_MARGIN], edges[:, :, :VOTE_MARGIN])
        ]
        self.accepted_machines = [edges.copy(), *other_machines][:MAX_STORED_MACHINES]

    def _enforce_attempt_limits(self, hypothesis: Hypothesis) -> None:
        """End an attempt that exceeds its limits, using its best cycle if that has a high gain."""
        step_count, relations = hypothesis.step_count, hypothesis.relations
        is_reversible = relations.is_reversible and len(relations.moving_actions) > 0
        can_sense = bool(relations.sensing_actions)
        if hypothesis.state_count > MAX_STATES_PER_STEP * step_count:
            self.steps_over_limit += step_count > UNMERGED_STEP_LIMITS[can_sense]
        # Under noise, the inverse of a move is often lost in one rebuild and found in the next.
        elif not (is_reversible or hypothesis.move_sensors):
            self.steps_over_limit += step_count > IRREVERSIBLE_STEP_LIMITS[can_sense]
        is_poor_fit = hypothesis.noise == MAX_NOISE or self.deficit > MAX_DEFICIT_NATS
        if (
            (is_poor_fit and step_count >= MIN_ATTEMPT_STEPS)
            or step_count == MAX_HISTORY_STEPS
            or self.steps_over_limit >= OVER_LIMIT_GRACE_STEPS
        ):
            # Relations that leave an action irreversible may have caused the failure.
            self.prior = hypothesis.export_prior() if is_reversible else Prior()
            self.improviser.discount_steps(step_count)
            self._start_improvising()
        elif step_count > MAX_HISTORY_STEPS - CYCLE_SEARCH_STEPS and step_count % 8 == 0:
            self._try_partial_machine(hypothesis)

    def _try_partial_machine(self, hypothesis: Hypothesis) -> None:
        prior, edges = hypothesis.export_prior(), hypothesis.extract_machine()
        executor = PolicyExecutor(self.alphabet, prior, edges, ExecutorState(0))
        proclivities = self.alphabet.proclivities
        baseline = proclivities.mean()
        if executor.gains[0] - baseline > MIN_NORMALIZED_GAIN * (proclivities.max() - baseline):
            self.prior, self.explorer, self.executor = prior, None, executor
            self.evidence, self.random_walk_steps = 0.0, 0
