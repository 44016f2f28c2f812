"""The cost of a decision in NetLogo beside one `py:runresult` call, and the memory of long runs.

python benchmarks/agents_cost.py [time] [memory] [turnover] [--scale 1] [--netlogo 6.4]

A decision is `imos:share-learner`, `imos:choose-action` with 8 numeric sensors and 4 actions, and
`imos:add-reward`, by one of 200 turtles. The time of the same loop without them is subtracted.
"overhead" has a learner with no model, which takes the first action.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import psutil

import pyimos
from netlogo_common import parse_with_netlogo, write_model
from pyimos_bridge import NetLogo, literal

TURTLE_COUNT = 200
SENSOR_COUNT = 8
ACTIONS = [0, 1, 2, 3]
ROUND_COUNT = 10
CHECKPOINT_COUNT = 10
# Decisions at --scale 1.
TIMED_DECISIONS = 200_000
MEMORY_DECISIONS = 10_000_000
TURNOVER_DECISIONS = 2_000_000
CODE = f"""
extensions [ imos py ]
globals [ seconds slowest-seconds death-count ]
turtles-own [ sensors action ]

to setup [ learner-name ]
  clear-all
  random-seed 1
  imos:create learner-name []
  imos:share-learner "all"
  create-turtles {TURTLE_COUNT}
  reset-ticks
end
to sense
  set sensors n-values {SENSOR_COUNT} [ random-float 1 ]
end
to-report reward
  report item action sensors
end

to step-world
  sense
  __ignore reward
end
to step-imos
  sense
  imos:share-learner "all"
  set action imos:choose-action sensors {literal(ACTIONS)}
  imos:add-reward reward
end
to step-py-constant
  step-world
  set action py:runresult "0"
end
to step-py-sensors
  step-world
  set action py:runresult (word "choose('" sensors "')")
end
to step-timed
  reset-timer
  step-imos
  set slowest-seconds max list slowest-seconds timer
end
to step-mortal
  step-imos
  if random 20 = 0 [ set death-count death-count + 1 hatch 1 die ]
end
"""
# A package, so that the child process of the pipe transport finds the learner too.
NULL_LEARNER_FILES = {
    "null_learner.py": """
from pyimos.learners.observing import ObservationLearner

class NullLearner(ObservationLearner):
    def __init__(self, interactions=(), *, seed=0):
        super().__init__(interactions, history=1, seed=seed)

    def _learn_and_select(self, episode, features, codes):
        return codes[0], [0]
""",
    "null_learner-1.dist-info/METADATA": "Name: null_learner\nVersion: 1\n",
    "null_learner-1.dist-info/entry_points.txt": (
        "[pyimos.learners]\nnull = null_learner:NullLearner\n"
    ),
}


def install_null_learner(directory):
    for name, text in NULL_LEARNER_FILES.items():
        Path(directory, name).parent.mkdir(exist_ok=True)
        Path(directory, name).write_text(text, encoding="utf-8")
    sys.path.append(directory)
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [os.environ.get("PYTHONPATH"), directory])
    )


def time_steps(model, procedure, decision_count):
    """Return the microseconds per call of `procedure`, over about `decision_count` calls."""
    tick_count = max(1, decision_count // TURTLE_COUNT)
    model.command(
        f"reset-timer repeat {tick_count} [ ask turtles [ {procedure} ] tick ] set seconds timer"
    )
    return model.report("seconds") / (tick_count * TURTLE_COUNT) * 1e6


def measure_time(path, netlogo, decision_count):
    def open_model(learner_name, **options):
        model = NetLogo(path, netlogo=netlogo, **{"record": False, **options})
        model.command(f'setup "{learner_name}"')
        return model

    peer = open_model("null")
    peer.command(f'py:setup {literal(sys.executable)} py:run "def choose(text): return 0"')
    routes = {
        "world": (peer, "step-world"),
        "py:runresult of a constant": (peer, "step-py-constant"),
        "py:runresult with the sensors": (peer, "step-py-sensors"),
        "overhead, jpype": (open_model("null"), "step-imos"),
        "overhead, pipe": (open_model("null", transport="pipe"), "step-imos"),
        "overhead, jpype, recording": (open_model("null", record=True), "step-imos"),
        "fitted-q, jpype": (open_model("fitted-q"), "step-imos"),
        "fitted-q, pipe": (open_model("fitted-q", transport="pipe"), "step-imos"),
    }
    # Interleaving spreads load variation over all routes. Each life continues through the rounds.
    rounds = [
        {name: time_steps(*route, decision_count // ROUND_COUNT) for name, route in routes.items()}
        for _ in range(ROUND_COUNT)
    ]
    costs = {name: [times[name] - times["world"] for times in rounds] for name in list(routes)[1:]}
    print("| Route | Median µs | Fastest round | First round | Against a constant | with sensors |")
    print("|---|---|---|---|---|---|")
    for name, values in costs.items():
        ratios = [f"{median(values) / median(costs[peer]):.2f}" for peer in list(costs)[:2]]
        cells = [f"{value:.1f}" for value in (median(values), min(values), values[0])]
        print(f"| {name} | {' | '.join(cells + ratios)} |")
    for model in {model for model, _ in routes.values()}:
        model.close()

    for transport in ("jpype", "pipe"):
        start_time = time.perf_counter()
        with open_model("fitted-q", transport=transport) as model:
            setup_seconds = time.perf_counter() - start_time
            time_steps(model, "step-timed", decision_count)
            print(
                f"{transport}: opening and setup took {setup_seconds:.1f} s, and the slowest of "
                f"{decision_count:,} decisions {model.report('slowest-seconds') * 1000:.0f} ms"
            )


def format_sizes(sizes):
    return ", ".join(f"{size / 1e6:.0f}" for size in sizes)


def measure_memory(decision_count):
    """Print the resident memory of this process after each tenth of the decisions."""
    learner, generator = pyimos.Agent().learner, np.random.default_rng(1)
    agents, sizes = [pyimos.Agent(learner) for _ in range(TURTLE_COUNT)], []
    for _ in range(CHECKPOINT_COUNT):
        for _ in range(max(1, decision_count // (CHECKPOINT_COUNT * TURTLE_COUNT))):
            observations = generator.random((TURTLE_COUNT, SENSOR_COUNT)).tolist()
            for agent, sensors in zip(agents, observations, strict=True):
                agent.add_reward(sensors[agent.choose_action(sensors, ACTIONS)])
        sizes.append(psutil.Process().memory_info().rss)
    print(f"Python, MB over {decision_count:,} decisions: {format_sizes(sizes)}")


def measure_turnover(path, netlogo, decision_count):
    """Print the memory of the learners' process and of Java's heap, as turtles hatch and die."""
    import jpype

    other_children = set(psutil.Process().children())
    with NetLogo(path, netlogo=netlogo, transport="pipe") as model:
        model.command('setup "fitted-q"')
        (child,) = set(psutil.Process().children()) - other_children
        runtime = jpype.JClass("java.lang.Runtime").getRuntime()
        python_sizes, java_sizes = [], []
        for _ in range(CHECKPOINT_COUNT):
            time_steps(model, "step-mortal", decision_count // CHECKPOINT_COUNT)
            runtime.gc()
            python_sizes.append(child.memory_info().rss)
            java_sizes.append(runtime.totalMemory() - runtime.freeMemory())
        print(
            f"NetLogo, MB over {decision_count:,} decisions and {model.report('death-count'):,.0f} "
            f"deaths\n  Python: {format_sizes(python_sizes)}\n  Java: {format_sizes(java_sizes)}"
        )


def main():
    part_names = ["memory", "time", "turnover"]  # memory comes before a JVM is in the process
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(part_names))
    parser.add_argument("--scale", type=float, default=1, help="a factor for every decision count")
    options = parse_with_netlogo(parser)
    parts = options.parts or part_names
    if unknown_names := [name for name in parts if name not in part_names]:
        parser.error(f"PART must be one of {', '.join(part_names)}, not {unknown_names[0]}.")
    with tempfile.TemporaryDirectory() as directory:
        install_null_learner(directory)
        path = write_model(directory, CODE)
        if "memory" in parts:
            measure_memory(round(MEMORY_DECISIONS * options.scale))
        if "time" in parts:
            measure_time(path, options.netlogo, round(TIMED_DECISIONS * options.scale))
        if "turnover" in parts:
            measure_turnover(path, options.netlogo, round(TURNOVER_DECISIONS * options.scale))


if __name__ == "__main__":
    main()
