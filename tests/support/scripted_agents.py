"""Scripted policies and worlds that meet one criterion, or narrowly miss it.

A policy maps the list of (action, outcome) pairs so far to the next action.
"""

from random import Random

import pandas as pd

import pyimos


def build_trace(labels):
    """Return a trace of `labels`, each a one-character action followed by its outcome."""
    interactions = [(label[0], label[1:]) for label in labels]
    trace = pd.DataFrame(interactions, columns=["action", "outcome"])
    return trace.assign(step=trace.index + 1, proclivity=1.0)


def run_policy(world, policy, steps=3000, seed=0, epsilon=0.0, random_steps=0):
    """Return the trace of `policy` in `world`, which is a name, a class or an instance.

    The action is random for the first `random_steps`, and later with probability `epsilon`.
    """
    random = Random(seed)
    if isinstance(world, str):
        world = pyimos.make_world(world, seed=seed)
    elif isinstance(world, type):
        world = world(Random(f"world {seed}"))
    declared = {(action, outcome): value for action, outcome, value in world.interactions}
    actions = list(dict.fromkeys(action for action, _ in declared))
    history, proclivities = [], []
    for step in range(steps):
        is_random = step < random_steps or random.random() < epsilon
        action = random.choice(actions) if is_random else policy(history)
        result = world.enact(action)
        outcome, value = (result, declared[action, result]) if isinstance(result, str) else result
        history.append((action, outcome))
        proclivities.append(float(value))
    trace = pd.DataFrame(history, columns=["action", "outcome"])
    return trace.assign(
        life=f"life {seed}", step=range(1, steps + 1), phase=1, proclivity=proclivities
    )


def run_control(world, steps=10_000):
    return run_policy(world, None, steps, seed=-1, epsilon=1)


def make_cyclic_policy(actions):
    return lambda history: actions[len(history) % len(actions)]


def get_previous(history, lag=1):
    return history[-lag] if len(history) >= lag else (None, None)


class DelayedRewardWorld:
    """Picking immediately gives a small reward; picking after a wait usually gives a large one."""

    RIPE_PROBABILITY = 0.9
    interactions = (("wait", "done", -1), ("pick", "small", 1), ("pick", "ripe", 10))

    def __init__(self, random):
        self.random, self.is_ripe = random, False

    def enact(self, action):
        if action == "wait":
            self.is_ripe = self.random.random() < self.RIPE_PROBABILITY
            return "done"
        was_ripe, self.is_ripe = self.is_ripe, False
        return "ripe" if was_ripe else "small"


class RandomRewardWorld(DelayedRewardWorld):
    """The reward is independent of waiting."""

    def enact(self, action):
        return "done" if action == "wait" else self.random.choice(["small", "ripe"])


class DelayedPenaltyWorld:
    """The action with the higher proclivity is followed by a penalty, whatever the next action."""

    interactions = (
        ("bread", "fine", 1),
        ("bread", "pain", -20),
        ("sweet", "fine", 5),
        ("sweet", "pain", -20),
    )

    def __init__(self, random):
        self.is_penalty_due = False

    def enact(self, action):
        is_penalized = self.is_penalty_due
        self.is_penalty_due = action == "sweet" and not is_penalized
        return "pain" if is_penalized else "fine"


def wait_then_pick(history):
    return "pick" if get_previous(history)[0] == "wait" else "wait"


def pick_greedily(history):
    return "pick"


class CuedDoorsWorld:
    """Food is behind one of two doors, and "look" reveals which. Each trial redraws the side."""

    interactions = (
        ("look", "L", -1),
        ("look", "R", -1),
        ("walk", "on", 0),
        ("left", "food", 10),
        ("left", "none", -10),
        ("right", "food", 10),
        ("right", "none", -10),
    )

    def __init__(self, random):
        self.random, self.food_side = random, "L"

    def enact(self, action):
        if action in ("look", "walk"):
            return self.get_cue() if action == "look" else "on"
        is_correct, self.food_side = action[0].upper() == self.food_side, self.random.choice("LR")
        return "food" if is_correct else "none"

    def get_cue(self):
        return self.food_side


class RandomCueWorld(CuedDoorsWorld):
    """The cue is independent of the food's side."""

    def get_cue(self):
        return self.random.choice("LR")


class AlwaysRewardedWorld(RandomCueWorld):
    """Both doors always have food."""

    def enact(self, action):
        return super().enact(action).replace("none", "food")


def make_cued_policy(delay):
    """Return a policy that looks, walks `delay` steps, and opens the cued door."""

    def choose_action(history):
        action, outcome = get_previous(history, delay + 1)
        walk_count = next(
            (count for count in range(delay) if get_previous(history, count + 1)[0] != "walk"),
            delay,
        )
        if action == "look" and walk_count == delay:
            return "left" if outcome == "L" else "right"
        is_delaying = walk_count < delay and get_previous(history, walk_count + 1)[0] == "look"
        return "walk" if is_delaying else "look"

    return choose_action


def approach_tangentially(history):
    """The paper's strategy: pass the target, turn back, and face it."""
    signals = [outcome[1:] for _, outcome in history[-3:]]
    actions = [action for action, _ in history[-3:]]
    for lost, appeared, switched, closer, turn, reverse_turn in (
        (" |o", " |*", "*|o", "+| ", "v", "^"),
        ("o| ", "*| ", "o|*", " |+", "^", "v"),
    ):
        if signals[-1:] == [lost] and actions[-1] == ">":
            return turn
        if signals[-2:] == [lost, appeared] and actions[-2] == ">":
            return turn
        if signals == [appeared, switched, closer]:
            return reverse_turn
    return ">" if signals and set(signals[-1]) & set("*+") else "v"


SPECIAL_LABELS = ["<script>", "</script><img src=x>", "=1+1", "$x$", "NA", "007"]


class SpecialLabelWorld:
    """Its labels are syntax to a browser, a spreadsheet, Matplotlib or a CSV reader."""

    def __init__(self):
        self.interactions = [
            (action, outcome, 5 if action == "$x$" else -1)
            for action in SPECIAL_LABELS
            for outcome in SPECIAL_LABELS
        ]
        self.step_count = 0

    def enact(self, action):
        self.step_count += 1
        return SPECIAL_LABELS[self.step_count % len(SPECIAL_LABELS)]
