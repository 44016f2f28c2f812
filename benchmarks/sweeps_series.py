"""A sweep that records its metrics at every tick, beside stock BehaviorSpace.

python benchmarks/sweeps_series.py [--netlogo 6.4] [--size 0.1] [--cores 2] [--turtles 20]

Both run the same experiment of 1,000 runs of 1,000 ticks with three metrics, alternately, and are
timed as whole commands. The model is cheap, so that the cost of a step and of a row dominates.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import pyimos_bridge
from pyimos_bridge.installation.discovery import OFFLINE_JAVA_OPTIONS
from sweeps import measure_sweep

CODE = """
to setup clear-all create-turtles {turtles} reset-ticks end
to go ask turtles [ right random 40 forward 1 set pcolor color ] tick end
"""
EXPERIMENT_XML = """
<experiments><experiment name="series" repetitions="{runs}" runMetricsEveryStep="true">
<setup>random-seed behaviorspace-run-number setup</setup><go>go</go><timeLimit steps="1000"/>
<metric>count turtles</metric><metric>mean [xcor] of turtles</metric>
<metric>count turtles with [heading > 180]</metric></experiment></experiments>
"""
EXPERIMENT_TOML = """
model = '{model}'
[netlogo]
experiment = "series"
version = '{home}'
"""
SECTION_SEPARATOR = "@#$#@#$#@\n"


def write_model(path, turtle_count, run_count):
    sections = pyimos_bridge.model_path("template").read_text("utf-8").split(SECTION_SEPARATOR)
    sections[0] = CODE.format(turtles=turtle_count)
    sections[1] = sections[1].split("\n\n")[0] + "\n\n"  # only the view
    sections[7] = EXPERIMENT_XML.format(runs=run_count).lstrip()
    path.write_text(SECTION_SEPARATOR.join(sections), "utf-8")


def run_stock_behaviorspace(netlogo, model, experiment, table, *options):
    """Run netlogo-headless.sh, and return its standard error."""
    command = [netlogo.home / "netlogo-headless.sh", *OFFLINE_JAVA_OPTIONS, "--model", model]
    command += ["--experiment", experiment, "--table", table, *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=3600).stderr


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--netlogo", default="6.4")
    parser.add_argument("--size", type=float, default=1, help="a fraction of the 1,000 runs")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--turtles", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()
    netlogo = pyimos_bridge.find_netlogo(arguments.netlogo)
    with tempfile.TemporaryDirectory() as directory:
        model, table = Path(directory, "walk.nlogo"), Path(directory, "table.csv")
        write_model(model, arguments.turtles, round(1000 * arguments.size))
        experiment = EXPERIMENT_TOML.format(model=model, home=netlogo.home)
        for _ in range(arguments.rounds):
            start_time, start_cpu_seconds = time.perf_counter(), get_child_cpu_seconds()
            run_stock_behaviorspace(
                netlogo, model, "series", table, "--threads", str(arguments.cores)
            )
            stock_seconds = time.perf_counter() - start_time
            middle_cpu_seconds = get_child_cpu_seconds()
            seconds, rows, peaks = measure_sweep(experiment, arguments.cores, memory=True)
            print(
                f"{len(rows):,} runs. BehaviorSpace: {stock_seconds:.1f} s, "
                f"{middle_cpu_seconds - start_cpu_seconds:.1f} s of CPU. Sweep: {seconds:.1f} s, "
                f"{get_child_cpu_seconds() - middle_cpu_seconds:.1f} s of CPU. "
                f"Ratio {seconds / stock_seconds:.2f}. Peak MB: "
                + ", ".join(f"{name} {megabytes:.0f}" for name, megabytes in peaks.items()),
                flush=True,
            )


if __name__ == "__main__":
    main()
