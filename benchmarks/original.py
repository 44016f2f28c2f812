"""Recording IMOS lives, and replaying them in the original extension's learner."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pyimos
from pyimos.worlds.protocol import split_result


class RecordedLife(NamedTuple):
    threshold: int
    max_length: int
    interactions: list
    steps: list  # (action, outcome, proclivity)

    def make_learner(self):
        options = {"threshold": self.threshold, "max_length": self.max_length}
        return pyimos.Imos(self.interactions, ties="first", **options)


def find_jar():
    """Return the path of the original's jar, which pyimos cannot ship, or exit if it is unset."""
    if "ERNEST_JAR" not in os.environ:
        print("Skipped: set ERNEST_JAR to the path of ernest.jar, from kercos/imos-netlogo.")
        sys.exit()
    return os.environ["ERNEST_JAR"]


def record_life(world, step_count, threshold=5, max_length=4):
    life = RecordedLife(threshold, max_length, list(world.interactions), [])
    learner = life.make_learner()
    action = learner.start()
    for _ in range(step_count):
        outcome, proclivity = split_result(world.enact(action))
        next_action = learner.step(outcome, proclivity)
        life.steps.append((action, outcome, learner.interactions.proclivities[action, outcome]))
        action = next_action
    return life


def replay_in_original(jar_path, lives):
    """Return (steps before the first different decision, seconds) for each of `lives`."""
    lines = []
    for life in lives:
        lines.append(f"life\t{life.threshold}\t{life.max_length}")
        for keyword, rows in (("declare", life.interactions), ("step", life.steps)):
            lines += [
                f"{keyword}\t{action}\t{outcome}\t{proclivity:.0f}"
                for action, outcome, proclivity in rows
            ]
        lines.append("end")
    command = ["java", "-cp", jar_path, Path(__file__).with_name("Replay.java")]
    output = subprocess.run(
        command, input="\n".join(lines), stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    return [(int(steps), float(seconds)) for steps, seconds in map(str.split, output.splitlines())]
