"""A user's package, laid out as if installed."""

import os
import time
from pathlib import Path

import pyimos


class Rota(pyimos.BaseLearner):
    """Takes each action in turn."""

    def __init__(self, interactions, *, repeats=1, seed=0):
        super().__init__(interactions, seed=seed, repeats=repeats)
        self.turns = [action for action in self.interactions.actions for _ in range(repeats)]
        self.steps = 0

    def choose(self):
        return self.turns[self.steps % len(self.turns)]

    def learn(self, action, outcome, proclivity):
        self.steps += 1

    def memory(self):
        return self.steps

    def recall(self, memory):
        self.steps = memory


class FaultInjectingLearner:
    """Prints, raises or sleeps as its outcome directs. Its intention holds its process ID."""

    def __init__(self, interactions, seed=0):
        self.intention = [(str(os.getpid()), "")]

    def start(self):
        return "a"

    def step(self, outcome, proclivity=None):
        command, _, detail = outcome.partition(" ")
        if command == "print":
            print("\2[1]\nnoise", flush=True)
            os.write(1, b"more noise\n")
        elif command == "raise":
            raise ZeroDivisionError("my own fault")
        elif command == "sleep":
            seconds, _, pid_path = detail.partition(" ")
            Path(pid_path).write_text(str(os.getpid()))
            time.sleep(float(seconds))
        return "a"
