"""Small worlds with chance or an opponent, and their optimal satisfaction."""

import itertools
import random

import networkx as nx
import numpy as np

from pyimos.worlds.optimum import StateGraph, find_optimal_cycle

# Listening reveals the safe door 90% of the time.
DOORS_POMDP = """\
# Two doors, one of which hides a prize
discount: 0.9
values: reward
states: prize-left prize-right
actions: listen left right
observations: hear-left hear-right

T: listen
identity
T: left
uniform
T: right
uniform

O: * uniform
O: listen
0.9 0.1
0.1 0.9

R: listen : * : * : * -1
R: left : prize-left : * : * 12
R: left : prize-right : * : * -60
R: right : prize-left : * : * -60
R: right : prize-right : * : * 12
"""
PRISONER_PAYOFFS = {"cc": 3, "cd": 0, "dc": 5, "dd": 1}  # by the learner's and the opponent's move


class MachineWorld:
    """A deterministic world. `edges[state, action]` is (next state, outcome, proclivity)."""

    def __init__(self, edges, state):
        self.edges, self.state = edges, state
        self.interactions = sorted({(action, *edge[1:]) for (_, action), edge in edges.items()})
        self._graph = nx.DiGraph([(state, edge[0]) for (state, _), edge in edges.items()])
        self.reachable_states = [state, *sorted(nx.descendants(self._graph, state))]

    def enact(self, action):
        self.state, outcome, proclivity = self.edges[self.state, action]
        return outcome, proclivity

    @property
    def is_forgiving(self):
        """Whether no choice is permanent."""
        return nx.is_strongly_connected(self._graph.subgraph(self.reachable_states))

    def compute_optimum(self):
        actions = sorted({action for _, action in self.edges})
        edges = [self.edges[key] for key in itertools.product(self.reachable_states, actions)]
        successors = [self.reachable_states.index(edge[0]) for edge in edges]
        proclivities = [float(edge[2]) for edge in edges]
        cycle = find_optimal_cycle(StateGraph(actions, successors, proclivities))
        return np.mean([proclivities[edge] for edge in cycle])


def make_prisoner_world(strategy, memory):
    """Return the iterated prisoner's dilemma against `strategy`.

    It is called with the last `memory` rounds, oldest first, each as the learner's move and then
    its own, and returns "c" or "d".
    """
    edges = {}
    for rounds in itertools.product(PRISONER_PAYOFFS, repeat=memory):
        for move in "cd":
            moves = move + strategy(rounds)
            edges[rounds, move] = (*rounds[1:], moves), moves[1], PRISONER_PAYOFFS[moves]
    return MachineWorld(edges, ("cc",) * memory)


def make_random_prisoner_world(seed):
    """Return a forgiving opponent that remembers up to 3 of the learner's moves, or of both's."""
    rng = random.Random(seed)
    memory, width = rng.choice([1, 2, 3, 3]), rng.choice([1, 2])
    while True:
        histories = itertools.product(PRISONER_PAYOFFS, repeat=memory)
        table = {tuple(moves[:width] for moves in key): rng.choice("cd") for key in histories}
        world = make_prisoner_world(
            lambda rounds, table=table: table[tuple(moves[:width] for moves in rounds)], memory
        )
        world = MachineWorld(world.edges, _find_recurrent_state(world))
        if len(world.reachable_states) > 2:
            return world


def make_random_machine_world(seed):
    """Return a strongly connected machine of 2 to 8 states, with non-negative proclivities."""
    rng = random.Random(seed)
    states, actions = range(rng.randint(2, 8)), "abc"[: rng.randint(2, 3)]
    while True:
        values = {key: rng.randint(0, 9) for key in itertools.product(actions, "tf")}
        edges = {}
        for state, action in itertools.product(states, actions):
            outcome = rng.choice("tf")
            edges[state, action] = rng.choice(states), outcome, values[action, outcome]
        world = MachineWorld(edges, 0)
        if world.is_forgiving and len(world.reachable_states) == len(states):
            return world


def make_shuttle_world(length=5):
    """Return a corridor where a load, which is not sensed, pays 1 when carried to the far end."""
    edges = {}
    for cell, is_loaded, action in itertools.product(range(length), (False, True), "<>"):
        next_cell = min(max(cell + (1 if action == ">" else -1), 0), length - 1)
        outcome = {0: "depot", length - 1: "market"}.get(next_cell, "road")
        is_paid = is_loaded and outcome == "market"
        next_state = next_cell, outcome == "depot" or (is_loaded and not is_paid)
        edges[(cell, is_loaded), action] = next_state, outcome + "!" * is_paid, int(is_paid)
    return MachineWorld(edges, (0, True))


def _find_recurrent_state(world):
    graph = world._graph.subgraph(world.reachable_states)
    return min(min(component) for component in nx.attracting_components(graph))
