"""A maze's true state graph, in the form of a planner's machine."""

import copy
from array import array

import pandas as pd

import pyimos
from pyimos.worlds.optimum import StateGraph, find_optimal_cycle


def explore_state_graph(maze):
    """Try every action in every pose that the agent can reach. State 0 is the start."""
    probe = copy.copy(maze)
    actions, values = probe.interactions.actions, probe.interactions.proclivities
    poses = [(probe.x, probe.y, probe.heading)]
    pose_indices = {poses[0]: 0}
    successors, proclivities = array("i"), array("d")
    for pose in poses:
        for action in actions:
            probe.x, probe.y, probe.heading = pose
            proclivities.append(values[action, probe.enact(action)])
            next_pose = probe.x, probe.y, probe.heading
            successors.append(index := pose_indices.setdefault(next_pose, len(poses)))
            if index == len(poses):
                poses.append(next_pose)
    return StateGraph(actions, successors, proclivities)


def build_true_machine(world, **options):
    maze = pyimos.make_world(world, **options)
    graph = explore_state_graph(maze)
    action_count = len(graph.actions)
    policy = {edge // action_count: edge for edge in find_optimal_cycle(graph)}
    while len(policy) < len(graph.successors) // action_count:
        edges = enumerate(graph.successors)
        policy = {edge // action_count: edge for edge, state in edges if state in policy} | policy
    outcomes = {
        (action, proclivity): outcome
        for action, outcome, proclivity in list(maze.interactions)[::-1]
    }
    rows = [
        {
            "state": edge // action_count,
            "action": (action := graph.actions[edge % action_count]),
            "outcome": outcomes[action, proclivity],
            "next_state": state,
            "count": 1.0,
            "probability": 1.0,
            "proclivity": proclivity,
            "best": policy[edge // action_count] == edge,
        }
        for edge, (state, proclivity) in enumerate(
            zip(graph.successors, graph.proclivities, strict=True)
        )
    ]
    table = pd.DataFrame(rows)
    table.attrs["state"] = 0
    return table
