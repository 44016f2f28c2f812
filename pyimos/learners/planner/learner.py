"""The planner's public class, which translates between labels and indices."""

from __future__ import annotations

import functools
import heapq
from collections.abc import Iterable
from random import Random
from typing import TYPE_CHECKING, Any

import numpy as np

from pyimos.core.interactions import Interaction, InteractionKey, Interactions
from pyimos.learners.estimating import EstimatingLearner
from pyimos.learners.planner.alphabet import Alphabet
from pyimos.learners.planner.controller import Controller
from pyimos.learners.planner.hypothesis import Hypothesis, Prior
from pyimos.learners.planner.mealy_machine import localize_state
from pyimos.learners.planner.policy_executor import ExecutorState, PolicyExecutor
from pyimos.learners.planner.serialization import encode_controller, restore_controller
from pyimos.learners.planner.state_merging import NONE, find_root, merge_states
from pyimos.learners.planner.stochastic.warm_up import load_stochastic_kernels
from pyimos.learners.planner.table import count_states, list_transitions
from pyimos.learners.planner.transition import TRANSITION_COLUMNS

if TYPE_CHECKING:
    import pandas as pd


class Planner(EstimatingLearner):
    """A learner that infers a model of its world's hidden states, and plans on it.

    Like `Imos`, it receives only labels and their proclivities. It explores for one or two
    thousand steps before its satisfaction rises. Its model is a Mealy machine, found by state
    merging, or a hidden Markov model if that predicts new steps better.

    Parameters
    ----------
    interactions : iterable of (str, str, float)
        The initial (action, outcome, proclivity) triples.
    seed : int, default 0
        The seed for exploration.

    Attributes
    ----------
    mode : {"exploring", "checking", "planning", "improvising"}
        Whether it is inferring a machine, testing one, following its optimal policy, or acting
        on the hidden Markov model.
    expected : str or None
        The predicted outcome of the pending action.
    schema_count : int
        The number of states in the current model.
    """

    def __init__(self, interactions: Iterable[Interaction], *, seed: int = 0) -> None:
        super().__init__(interactions, seed=seed)
        _load_kernels()
        self._alphabet = Alphabet(self.interactions, self._estimates)
        self._controller = Controller(self._alphabet)

    def choose(self) -> str:
        action_index = self._refresh_controller().choose_action(self.random)
        return self._alphabet.actions[action_index]

    def learn(self, action: str, outcome: str, proclivity: float) -> None:
        self._observe_proclivity((action, outcome), proclivity)
        self._refresh_controller().observe_step(self._alphabet.interaction_indices[action, outcome])

    @property
    def mode(self) -> str:
        controller = self._refresh_controller()
        if controller.executor is None:
            return "improvising" if controller.explorer is None else "exploring"
        is_checking = controller.executor.is_touring or controller.random_walk_steps
        return "checking" if is_checking else "planning"

    @property
    def expected(self) -> str | None:
        if self.action is None:
            return None
        controller = self._refresh_controller()
        interaction = controller.predict_interaction(self._alphabet.action_indices[self.action])
        return None if interaction == NONE else self._alphabet.interaction_keys[interaction][1]

    @property
    def schema_count(self) -> int:
        return count_states(self._refresh_controller())

    def machine(self) -> pd.DataFrame:
        """Return the current model, with one row for each observed transition.

        Returns
        -------
        pandas.DataFrame
            The columns are `state`, `action`, `outcome`, `next_state`, `count` (observations),
            `probability` (of that outcome and next state), `proclivity` and `best`. `best` marks
            the policy's action when the state is certain, and is all False during exploration.
            ``attrs["state"]`` is the most probable current state, or None if there is none.
        """
        import pandas as pd

        rows, current_state = list_transitions(self._refresh_controller())
        table = pd.DataFrame(rows, columns=list(TRANSITION_COLUMNS)).astype(TRANSITION_COLUMNS)
        table.attrs["state"] = current_state
        return table

    def schemas(self) -> pd.DataFrame:
        """Return the table of `machine`, under the method name that `Imos` uses.

        Returns
        -------
        pandas.DataFrame
            One row for each observed transition.
        """
        return self.machine()

    def strongest(self, count: int) -> list[tuple[str, str, int, float]]:
        """Return the most frequently observed transitions.

        Parameters
        ----------
        count : int
            The maximum number of transitions.

        Returns
        -------
        list of (str, str, int, float)
            The state, the interaction with the next state, the count and the proclivity.
        """
        rows, _ = list_transitions(self._refresh_controller())
        return [
            (
                str(row.state),
                f"{row.label} to {row.next_state}",
                round(row.visit_count),
                row.proclivity,
            )
            for row in heapq.nlargest(count, rows, key=lambda row: row.visit_count)
        ]

    def memory(self) -> Any:
        return encode_controller(self._refresh_controller()) | self._export_estimates()

    def recall(self, memory: Any) -> None:
        self._restore_estimates(memory)
        self._alphabet.invalidate_proclivities()
        restore_controller(self._refresh_controller(), memory)

    def _apply_values(self, values: dict[InteractionKey, float]) -> None:
        self._alphabet.invalidate_proclivities()
        self._controller.improviser.request_plan()

    def _count_update_interval_steps(self) -> int:
        executor = self._controller.executor
        edge_count = 0 if executor is None else executor.visit_counts.size
        return edge_count + len(self.interactions) // 8

    def _refresh_controller(self) -> Controller:
        """Return the controller, updated for any new or revalued interaction."""
        old_action_count = len(self._alphabet.actions)
        if self._alphabet.update():
            if len(self._alphabet.actions) > old_action_count:
                self._controller = Controller(self._alphabet)
            elif self._controller.executor is not None:
                self._controller.executor.update_policy()
        return self._controller


@functools.cache
def _load_kernels() -> None:
    """Call each kernel once, so that no step is delayed by compilation or cache loading."""
    alphabet = Alphabet(Interactions([("", "", 0)]), {})
    hypothesis = Hypothesis(alphabet, Prior())
    hypothesis.add_step(0)
    merge_states(hypothesis.pta, hypothesis.likelihood, 0, 1, -np.inf)
    find_root(hypothesis.pta.parents, 0)
    edges = np.zeros((1, 1, 3), np.int32)
    localize_state(edges, hypothesis.likelihood, hypothesis.history, alphabet.interaction_actions)
    PolicyExecutor(alphabet, Prior(), edges, ExecutorState(0)).choose_action(Random(0))
    load_stochastic_kernels()
