"""Compare the values of a sweep with those of stock BehaviorSpace, for a directory of models.

python benchmarks/sweeps_parity.py [DIRECTORY] [--netlogo 6.4] [--count 32] [--steps 6]

The default directory is NetLogo's Sample Models. The models are run, in a temporary copy of the
directory, so read them first. Each gets an experiment with two seeds that records every step.
It has the code, the metrics and the first values of the model's first experiment, if there is one,
and metrics that digest the world and the state of the random generator.
"""

import argparse
import csv
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

import pyimos
import pyimos_bridge
from pyimos_bridge.host.literals import parse_literals
from sweeps_series import run_stock_behaviorspace

SEEDS = (7, 123456)
STATE_METRICS = (
    "count turtles",
    "count links",
    "sum [xcor + 3 * ycor + heading] of turtles",
    "sum [(ifelse-value is-list? pcolor [sum pcolor] [pcolor]) * (pxcor + 0.5)] of patches",
    "random 1000000000",
)
SECTION_SEPARATOR = "@#$#@#$#@"
EXPERIMENTS_PATTERN = re.compile(r"<experiments>.*</experiments>", re.DOTALL)
COPIED_TAGS = ("preExperiment", "setup", "go", "postRun", "final", "postExperiment")


def add_element(parent, tag, text=None, **attributes):
    element = ElementTree.SubElement(parent, tag, attributes)
    element.text = text
    return element


def build_experiment(text, is_xml, steps, is_plain):
    """Return the XML of the experiment "parity", for a model whose file content is `text`."""
    match = EXPERIMENTS_PATTERN.search(text)
    original = ElementTree.fromstring(match[0]).find("experiment") if match else None
    if original is None or is_plain:
        original = ElementTree.fromstring("<e><setup>setup</setup><go>go</go></e>")
    root = ElementTree.Element("experiments")
    options = {"repetitions": "1", "sequentialRunOrder": "true", "runMetricsEveryStep": "true"}
    experiment = add_element(root, "experiment", name="parity", **options)
    experiment.extend(child for child in original if child.tag in COPIED_TAGS)
    if is_xml:
        experiment.set("timeLimit", str(steps))
    else:
        add_element(experiment, "timeLimit", steps=str(steps))
    experiment.extend(original.findall("exitCondition"))
    metrics = add_element(experiment, "metrics") if is_xml else experiment
    for code in dict.fromkeys([*(item.text for item in original.iter("metric")), *STATE_METRICS]):
        add_element(metrics, "metric", code)
    values = {
        item.get("variable"): [item.get("first") or item[0].get("value")]
        for item in original.iter()
        if item.tag.endswith("ValueSet")
    }
    constants = add_element(experiment, "constants") if is_xml else experiment
    for name, items in (values | {"random-seed": SEEDS}).items():
        value_set = add_element(constants, "enumeratedValueSet", variable=name)
        for item in items:
            add_element(value_set, "value", value=str(item))
    return ElementTree.tostring(root, encoding="unicode")


def replace_experiments(model, steps, is_plain):
    text, is_xml = model.read_text("utf-8"), model.suffix == ".nlogox"
    xml = build_experiment(text, is_xml, steps, is_plain)
    if is_xml:
        text = EXPERIMENTS_PATTERN.sub("", text).replace("</model>", f"{xml}</model>")
    else:
        sections = text.split(SECTION_SEPARATOR)
        sections[7] = f"\n{xml}\n"
        text = SECTION_SEPARATOR.join(sections)
    model.write_text(text, "utf-8")


def parse_stock_cell(text):
    if re.fullmatch(r"<\w+>", text):  # the name of a failed metric's exception
        return None
    try:
        (value,) = parse_literals(text)
    except (pyimos.InputError, ValueError):
        return text
    return value


def read_stock_values(netlogo, model):
    """Return the metrics by (seed, step), and the start of NetLogo's standard error."""
    table = model.with_suffix(".parity.csv")
    options = ["--threads", "1", "--update-plots"]
    errors = run_stock_behaviorspace(netlogo, model, "parity", table, *options)
    csv.field_size_limit(sys.maxsize)
    with table.open(newline="", encoding="utf-8") as file:
        header, *rows = list(csv.reader(file))[6:] or [[]]
    values = {}
    for row in rows:
        step_index = header.index("[step]")
        key = int(row[header.index("random-seed")]), int(row[step_index])
        values[key] = [parse_stock_cell(cell) for cell in row[step_index + 1 :]]
    return values, errors.strip()[:300].replace("\n", " ")


def parse_sweep_cell(value):
    if isinstance(value, str):
        return json.loads(value) if value.startswith("[") else parse_stock_cell(value)
    return None if pd.isna(value) else value


def read_sweep_values(netlogo, model, output_directory):
    experiment = {"model": model, "netlogo": {"experiment": "parity", "version": netlogo.home}}
    results = pyimos.sweep(experiment, output_directory, workers=1)
    if failures := list(results.loc[results["status"] != "ok", "message"]):
        raise pyimos.PyimosError(failures[0])
    return {
        (seed, step): list(map(parse_sweep_cell, cells))
        for seed, step, *cells in pyimos.read_sweep_series(output_directory).itertuples(index=False)
    }


def compare_model(netlogo, model, steps, is_plain):
    """Return a verdict and its details."""
    replace_experiments(model, steps, is_plain)
    with tempfile.TemporaryDirectory() as output_directory:
        try:  # the sweep comes first, because BehaviorSpace may modify the model's files
            actual = read_sweep_values(netlogo, model, output_directory)
        except pyimos.PyimosError as error:
            return (
                "failed",
                f"{str(error)[:200]} BehaviorSpace: {read_stock_values(netlogo, model)[1]}",
            )
    expected, errors = read_stock_values(netlogo, model)
    if actual == expected:
        return "equal", f"{sum(map(len, expected.values())):,} values"
    repeated = read_stock_values(netlogo, model)[0]
    unstable_indexes = {
        index
        for key, row in expected.items()
        for index, value in enumerate(row)
        if key not in repeated or value != repeated[key][index]
    }
    metric_count = len(next(iter(expected.values()), ()))
    if metric_count - 1 in unstable_indexes:  # the state of the random generator
        return "unrepeatable", "two runs of BehaviorSpace differ"
    for row in (*actual.values(), *expected.values()):
        row[:] = [value for index, value in enumerate(row) if index not in unstable_indexes]
    if actual == expected:
        return "equal", f"except {len(unstable_indexes)} metrics that differ within BehaviorSpace"
    key = min(key for key in actual | expected if actual.get(key) != expected.get(key))
    return "different", f"at (seed, step) {key}: {actual.get(key)} != {expected.get(key)} {errors}"


def is_runnable(model):
    """Return whether `model` has an experiment, or the procedures setup and go."""
    text = model.read_text("utf-8", errors="replace")
    has_procedures = all(re.search(rf"(?mi)^to {name}\s*(;|$)", text) for name in ("setup", "go"))
    return has_procedures or "<experiment " in text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    parser.add_argument("--netlogo", default="6.4")
    parser.add_argument("--count", type=int, default=32, help="of evenly spaced models")
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--glob", default="*.nlogo*", help="the models' file names")
    parser.add_argument("--plain", action="store_true", help="ignore the models' experiments")
    arguments = parser.parse_args()
    netlogo = pyimos_bridge.find_netlogo(arguments.netlogo)
    source = arguments.directory or netlogo.home / "models" / "Sample Models"
    verdicts = Counter()
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(source, directory, dirs_exist_ok=True)
        paths = sorted(Path(directory).rglob(arguments.glob))
        models = [path for path in paths if path.suffix in (".nlogo", ".nlogox")]
        models = list(filter(is_runnable, models))
        count = min(arguments.count, len(models))
        for model in (models[index * len(models) // count] for index in range(count)):
            verdict, details = compare_model(netlogo, model, arguments.steps, arguments.plain)
            verdicts[verdict] += 1
            print(f"{verdict:12} {model.relative_to(directory)}: {details[:600]}", flush=True)
    print(f"NetLogo {netlogo.version}: {dict(verdicts)}")


if __name__ == "__main__":
    main()
