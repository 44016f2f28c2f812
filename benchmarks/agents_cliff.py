"""Cliff walking in NetLogo: fitted-q beside the Q-learning extension, in one model.

python benchmarks/agents_cliff.py [--peer DIRECTORY] [--netlogo 6.4]

DIRECTORY has qlearningextension.jar, from extensions/qlearningextension-2.0.zip on the branch 6.1
of github.com/NetLogo/NetLogo-Libraries. It runs in NetLogo 6.4.

The grid is 12 by 5. A step costs 1 and the cliff 100, and the cliff or the goal ends an episode.
The shortest path has 13 steps.
"""

import argparse
import shutil
import tempfile
from pathlib import Path
from statistics import fmean

from netlogo_common import parse_with_netlogo, write_model
from pyimos_bridge import NetLogo

SEEDS = range(20, 30)
STEP_COUNTS = (2000, 10_000)
SHORTEST_PATH_STEPS = 13
PEER_NAME = "qlearningextension"
WORLD_CODE = """
globals [ goal-count seconds ]
turtles-own [ column row ]

to setup [ seed ]
  clear-all
  random-seed seed
  create-turtles 1
end
to move [ direction ]
  set column median (list 0 11 (column + round sin direction))
  set row median (list 0 4 (row + round cos direction))
end
to-report ended?
  report row = 0 and column > 0
end
to-report reward
  report ifelse-value ended? and column < 11 [ -100 ] [ -1 ]
end
to restart
  if column = 11 [ set goal-count goal-count + 1 ]
  set column 0
end

to step-imos
  move imos:choose-action (list column row) [ 0 90 180 270 ]
  imos:add-reward reward
  if ended? [ imos:end-episode restart ]
end
"""
PEER_CODE = """
to setup-peer [ seed ]
  qlearningextension:state-def [ "column" "row" ]
  (qlearningextension:actions [ -> move 0 ] [ -> move 90 ] [ -> move 180 ] [ -> move 270 ])
  qlearningextension:reward [ -> reward ]
  qlearningextension:end-episode [ -> ended? ] [ -> restart ]
  qlearningextension:action-selection "e-greedy" [ 0.5 0.08 ]
  qlearningextension:learning-rate 1
  qlearningextension:discount-factor 0.75
  qlearningextension:random-seed seed
end
"""
# By name: a turtle's commands for its setup and for a step.
OUR_LEARNER = {"fitted-q": ('imos:create "fitted-q" []', "step-imos")}
PEER_LEARNER = {"Q-learning extension": ("setup-peer {seed}", "qlearningextension:learning")}


def run_learner(model, setup_code, step_code, seed):
    """Return the number of goals after each of `STEP_COUNTS`, and the microseconds per step."""
    model.command(f"setup {seed} ask turtles [ {setup_code.format(seed=seed)} ]")
    goal_counts, seconds = [], 0
    for start, stop in zip((0, *STEP_COUNTS), STEP_COUNTS, strict=False):
        model.command(
            f"reset-timer ask turtles [ repeat {stop - start} [ {step_code} ] ] set seconds timer"
        )
        seconds += model.report("seconds")
        goal_counts.append(model.report("goal-count"))
    return *goal_counts, seconds / STEP_COUNTS[-1] * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, metavar="DIRECTORY")
    options = parse_with_netlogo(parser)
    with tempfile.TemporaryDirectory() as directory:
        if options.peer is None:
            print("Skipped the Q-learning extension: give its directory with --peer.")
            code, learners = f"extensions [ imos ]{WORLD_CODE}", OUR_LEARNER
        else:
            if not (jar := options.peer / f"{PEER_NAME}.jar").is_file():
                parser.error(f"--peer must have {jar.name}, which {options.peer} does not.")
            Path(directory, PEER_NAME).mkdir()  # NetLogo searches the model's directory
            shutil.copy(jar, Path(directory, PEER_NAME))
            code = f"extensions [ imos {PEER_NAME} ]{WORLD_CODE}{PEER_CODE}"
            learners = OUR_LEARNER | PEER_LEARNER
        headers = [f"Goals in {count:,} steps" for count in STEP_COUNTS]
        print(f"| Learner | {' | '.join(headers)} | µs per step |\n|---|---|---|---|")
        with NetLogo(write_model(directory, code), netlogo=options.netlogo, record=False) as model:
            for name, commands in learners.items():
                rows = [run_learner(model, *commands, seed) for seed in SEEDS]
                cells = [
                    f"{fmean(values):.0f} ({min(values):.0f} to {max(values):.0f})"
                    for values in zip(*rows, strict=True)
                ]
                print(f"| {name} | {' | '.join(cells)} |")
    optima = [str(count // SHORTEST_PATH_STEPS) for count in STEP_COUNTS]
    print(f"| Optimum | {' | '.join(optima)} | |")


if __name__ == "__main__":
    main()
