"""fitted-q beside the hand-coded rules of Models Library models, in real NetLogo.

python benchmarks/agents_library.py [MODEL ...] [--library DIR] [--seeds 10] [--out DIR]

Each model gets the lines in library_models/. A learner is trained for a few runs, and then
evaluated frozen. Its score is its gain over random choice, as a fraction of the rule's gain.
Each learner is also exported as a reporter, and run without the extension.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from netlogo_common import SEPARATOR, parse_with_netlogo
from pyimos import distill_policy, load
from pyimos_bridge import NetLogo, format_reporter, literal
from pyimos_bridge.cli import EXPORT_MAX_LEAVES

EVALUATION_SEEDS = (1001, 1002, 1003)


class LibraryModel(NamedTuple):
    file_name: str
    learner_name: str
    edits: list[tuple[str, str]]  # a regular expression, and its replacement
    training_runs: int
    ticks: int
    tick_metric: str  # summed over the ticks, if `final_metric` refers to metric-sum
    final_metric: str
    settings: str = ""


MODELS = {
    "sugarscape": LibraryModel(
        "Sugarscape 2 Constant Growback", "foragers",
        [(r"    turtle-move\n", "    move-by-learner\n")],
        3, 50, "0", "count turtles",
    ),
    "ants": LibraryModel(
        "Ants", "ants",
        [(r"ifelse color = red\s+\[ look-for-food.*?\[ return-to-nest \]", "turn-by-learner")],
        6, 600, "0", "initial-food - sum [ food ] of patches", "set population 50",
    ),
    "traffic": LibraryModel(
        "Traffic Basic", "drivers",
        [(r"ifelse car-ahead != nobody.*?\[ speed-up-car \]", "drive-by-learner car-ahead")],
        3, 900, "mean [ speed ] of turtles",
        "(metric-sum - 2 * collision-count / count turtles) / ticks",
    ),
    "wealth": LibraryModel(
        "Wealth Distribution", "harvesters",
        [(r"\[ turn-towards-grain \]", "[ reward-harvest turn-by-learner ]")],
        3, 60, "mean [ grain-here / count turtles-here ] of turtles", "metric-sum / ticks",
    ),
    "heatbugs": LibraryModel(
        "Heatbugs", "bugs",
        [(r"bug-move best-patch", "bug-move patch-by-learner")],
        3, 150, "0 - mean [ unhappiness ] of turtles", "metric-sum / ticks",
    ),
    "slime": LibraryModel(
        "Slime", "cells",
        [(r"if chemical > sniff-threshold.*?\[ turn-toward-chemical \]", "turn-by-learner")],
        3, 100, "mean [ chemical ] of turtles", "metric-sum / ticks",
    ),
    "segregation": LibraryModel(
        "Segregation", "residents",
        [(r"  move-unhappy-turtles\n  update", "  move-by-learner\n  update")],
        3, 10, "0", "100 - percent-unhappy",
    ),
}  # fmt: skip


def write_variant(name, library_path, output_path, *, uses_learner, reporter=None):
    """Write the model with its own rule, with the extension, or with an exported `reporter`."""
    sections = library_path.read_text(encoding="utf-8").split(SEPARATOR)
    code, lines = sections[0], Path(__file__).with_name("library_models").joinpath(f"{name}.nls")
    additions = re.sub(r"^globals .*", "", lines.read_text(encoding="utf-8"), flags=re.M)
    if uses_learner:
        for pattern, replacement in MODELS[name].edits:
            code, count = re.subn(pattern, replacement, code, flags=re.S)
            assert count == 1, f"{library_path} lacks {pattern}"
        code = f"{code}\n{additions}"
    if reporter:
        code = code.replace("imos:choose-action", "choose-action")
        code = re.sub(r"imos:(add-reward|share-learner)", "ignore", code)
        code += f"\nto ignore [ value ]\nend\n{reporter}"
    variables = "metric-sum initial-food collision-count"
    code, count = re.subn(r"^globals\s*\[", f"globals [ {variables} ", code, flags=re.M)
    code = code if count else f"globals [ {variables} ]\n{code}"
    sections[0] = ("extensions [ imos ]\n" if uses_learner and not reporter else "") + code
    output_path.write_text(SEPARATOR.join(sections), encoding="utf-8")
    return output_path


def run_model(model, name, seed, learner_commands=""):
    """Run once and return the metric. `learner_commands` give the observer the shared learner."""
    spec = MODELS[name]
    model.command(f"{spec.settings} random-seed {seed} setup {learner_commands}")
    if name == "ants":
        model.command("set initial-food sum [ food ] of patches")
    model.command(f"repeat {spec.ticks} [ go set metric-sum metric-sum + {spec.tick_metric} ]")
    return model.report(spec.final_metric)


def evaluate(model, name, learner_commands=""):
    return fmean(run_model(model, name, seed, learner_commands) for seed in EVALUATION_SEEDS)


def train_and_evaluate(model, name, seed, learner_path):
    share = f"imos:share-learner {literal(MODELS[name].learner_name)}"
    resume = f"imos:load {literal(str(learner_path))} {share}"
    for run in range(MODELS[name].training_runs):
        run_model(
            model, name, 100 * seed + run, resume if run else f'imos:create "fitted-q" [] {share}'
        )
        model.command(f"imos:save {literal(str(learner_path))}")
    return evaluate(model, name, f"{resume} imos:set-learning false")


def measure_model(name, options, directory):
    library_path = next(options.library.rglob(f"{MODELS[name].file_name}.nlogo"))
    for data_path in library_path.parent.glob("*.txt"):
        shutil.copy(data_path, directory)

    def open_variant(**variant):
        path = write_variant(name, library_path, directory / f"{name}.nlogo", **variant)
        return NetLogo(path, netlogo=options.netlogo, record=False)

    with open_variant(uses_learner=False) as model:
        rule = evaluate(model, name)
    with open_variant(uses_learner=True) as model:
        share = f"imos:share-learner {literal(MODELS[name].learner_name)}"
        random = evaluate(model, name, f'imos:create "random" [] {share}')
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        paths = {seed: directory / f"{name}-{seed}.imos" for seed in seeds}
        results = [train_and_evaluate(model, name, seed, path) for seed, path in paths.items()]
    print(f"{name}, by seed: {', '.join(f'{result:.3f}' for result in results)}", flush=True)
    reporter_results = []
    for path in paths.values():
        reporter = format_reporter(distill_policy(load(path), max_leaves=EXPORT_MAX_LEAVES))
        with open_variant(uses_learner=True, reporter=reporter) as model:
            reporter_results.append(evaluate(model, name))
    retained_gain = (fmean(reporter_results) - random) / (fmean(results) - random)
    # A rule can do worse than random choice, and then any gain scores positive.
    scores = [(result - random) / abs(rule - random) for result in results]
    print(
        f"{name}: rule {rule:.3f}, random {random:.3f}, fitted-q {fmean(results):.3f}; "
        f"score {fmean(scores):.0%}, worst seed {min(scores):.0%}; "
        f"the reporter keeps {retained_gain:.0%} of the gain",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--library", type=Path, help="the Models Library; by default NetLogo's")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=20)
    parser.add_argument("--out", type=Path, help="a directory for the trained learners")
    options = parse_with_netlogo(parser)
    options.library = options.library or options.netlogo.home / "models"
    with tempfile.TemporaryDirectory() as directory:
        for name in options.names or MODELS:
            measure_model(name, options, (options.out or Path(directory)).resolve())


if __name__ == "__main__":
    main()
