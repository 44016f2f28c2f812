"""A planner's transition table as a graph, with the path that its policy takes."""

from typing import Any

import networkx as nx
import pandas as pd

from pyimos.core.errors import InputError, format_value
from pyimos.learners.planner.transition import TRANSITION_COLUMNS, Transition

# A rarer transition is omitted, unless it is the most probable of its action, or of those that
# together reach a next state this often.
MIN_PROBABILITY = 0.1
DETERMINISTIC_PROBABILITY = 0.95
MAX_STOCHASTIC_FRACTION = 0.2  # of the transitions of a machine that counts as deterministic


class MachineGraph:
    """The Mealy machine of `learner`, which is a planner or the DataFrame from its `machine()`.

    Attributes
    ----------
    actions : list of str
        All actions.
    current_state : int or None
        The learner's estimate of its state.
    states : list of int
        All states: `planned_states`, then the others by decreasing visit count.
    planned_states : list of int
        The states that the policy reaches, the nearest and most probable first.
    is_stochastic : bool
        Whether many transitions are nondeterministic.
    likely_transitions : list of Transition
        The transitions to display, by decreasing probability.
    cycle : list of Transition
        The policy's likely transitions among its recurrent states, in the order reached.
    transient : list of Transition
        The policy's likely transitions before it enters `cycle`.
    """

    def __init__(self, learner: Any) -> None:
        table = learner.machine() if callable(getattr(learner, "machine", None)) else learner
        if not isinstance(table, pd.DataFrame) or not set(TRANSITION_COLUMNS) <= set(table.columns):
            raise InputError(
                "learner must be a planner or the DataFrame from its machine(), "
                f"not {format_value(learner)}."
            )
        self.actions: list[str] = table["action"].astype(str).unique().tolist()
        self.current_state: int | None = table.attrs.get("state")
        self.is_stochastic = bool(
            (table["probability"] < DETERMINISTIC_PROBABILITY).mean() > MAX_STOCHASTIC_FRACTION
        )
        self.likely_transitions = _select_likely_transitions(table)

        visit_counts = table.groupby("state")["count"].sum()
        visited_states = visit_counts.sort_values(ascending=False, kind="stable").index.tolist()
        start_state = self.current_state
        if start_state is None:
            start_state = next(iter(visited_states), None)
        self.planned_states, self.transient, self.cycle = _follow_policy(
            self.likely_transitions, start_state
        )
        self.states: list[int] = list(
            dict.fromkeys([*self.planned_states, *visited_states, *table["next_state"].tolist()])
        )

    @property
    def satisfaction(self) -> float | None:
        """The mean proclivity of `cycle`, or None if it is empty or branches."""
        if not self.cycle or any(
            transition.probability < DETERMINISTIC_PROBABILITY for transition in self.cycle
        ):
            return None
        return sum(transition.proclivity for transition in self.cycle) / len(self.cycle)


def _select_likely_transitions(table: pd.DataFrame) -> list[Transition]:
    ranked = table.sort_values("probability", ascending=False, kind="stable")
    edge_key = ["state", "action", "next_state"]
    edge_probabilities = ranked.groupby(edge_key, observed=True)["probability"].transform("sum")
    is_likely = (
        (ranked["probability"] >= MIN_PROBABILITY)
        | ((edge_probabilities >= MIN_PROBABILITY) & ~ranked.duplicated(edge_key))
        | ~ranked.duplicated(["state", "action"])
    )
    rows = ranked.loc[is_likely, list(TRANSITION_COLUMNS)].astype({"action": str, "outcome": str})
    return [Transition(*row) for row in rows.itertuples(index=False, name=None)]


def _follow_policy(
    transitions: list[Transition], start_state: int | None
) -> tuple[list[int], list[Transition], list[Transition]]:
    """Return the states reachable by the policy, and its transient and recurrent transitions."""
    if start_state is None:
        return [], [], []
    policy = [transition for transition in transitions if transition.best]
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(
        (transition.state, transition.next_state, 1 / max(transition.probability, 1e-9))
        for transition in reversed(policy)
    )
    graph.add_node(start_state)
    distances = nx.single_source_dijkstra_path_length(graph, start_state)
    ranks = {state: rank for rank, state in enumerate(sorted(distances, key=distances.get))}
    recurrent_states = set().union(*nx.attracting_components(graph.subgraph(ranks)))
    reachable = [transition for transition in policy if transition.state in ranks]
    reachable.sort(key=lambda transition: ranks[transition.state])
    return (
        list(ranks),
        [transition for transition in reachable if transition.state not in recurrent_states],
        [transition for transition in reachable if transition.state in recurrent_states],
    )
