"""The sheep tutorial, executed verbatim in the Models Library's Wolf Sheep Predation.

python benchmarks/netlogo_sheep.py [--netlogo 6.4] [--repetitions N] [--steps N] [--out DIR]

The code, the experiment and the commands are read from docs/tutorials/sheep.md.
"""

import argparse
import contextlib
import re
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from netlogo_common import SEPARATOR, TutorialPage, parse_with_netlogo

PAGE = TutorialPage("tutorials/sheep.md")
LIBRARY_MODEL = "models/Sample Models/Biology/Wolf Sheep Predation.nlogo*"


def read_field(name):
    """Return the values that the tutorial's table gives for a BehaviorSpace field."""
    return re.findall(r"`(.*?)`", re.search(rf"^\| {name} \|(.*)", PAGE.text, re.M)[1])


def edit_code(code):
    top, procedures = PAGE.find_code_blocks("netlogo")
    code = re.sub(r"(ask sheep \[\s*)move\b", r"\1graze", code, count=1)
    return top + code.replace("\nto setup\n", f"\n{procedures}\nto setup\n")


def iterate_value_sets():
    for line in read_field("Vary variables"):
        variable, *values = re.findall(r'"[^"]*"', line)
        elements = "".join(f"<value value={quoteattr(value)}/>" for value in values)
        yield f"<enumeratedValueSet variable={variable}>{elements}</enumeratedValueSet>"


def build_edited_model(library_model, repetitions, steps):
    """Return the model's text after the tutorial's first three steps."""
    text, choices = (
        library_model.read_text(encoding="utf-8"),
        PAGE.find_code_blocks("text")[0].split(),
    )
    start = f'<experiment name="{read_field("Experiment name")[0]}" repetitions="{repetitions}" '
    start += 'sequentialRunOrder="true" runMetricsEveryStep="true"'
    commands = f"<setup>{read_field('Setup commands')[0]}</setup><go>go</go>"
    metrics = "".join(
        f"<metric>{escape(reporter)}</metric>" for reporter in read_field("Reporters")
    )
    varied = "".join(iterate_value_sets())
    if library_model.suffix == ".nlogo":
        parts = text.split(SEPARATOR)
        parts[0] = edit_code(parts[0])
        parts[1] += f"CHOOSER\n5\n560\n180\n605\npolicy\npolicy\n{' '.join(choices)}\n0\n\n"
        body = f'{start}>{commands}<timeLimit steps="{steps}"/>{metrics}{varied}'
        parts[7] = f"<experiments>{body}</experiment></experiments>\n"
        return SEPARATOR.join(parts)
    text = re.sub(
        r"(?<=<code><!\[CDATA\[).*?(?=\]\]>)", lambda m: edit_code(m[0]), text, flags=re.S
    )
    elements = "".join(f'<choice type="string" value={choice}/>' for choice in choices)
    chooser = '<chooser x="5" y="660" width="180" height="60" variable="policy" current="0">'
    text = text.replace("</widgets>", f"{chooser}{elements}</chooser></widgets>")
    body = f'{start} timeLimit="{steps}">{commands}<metrics>{metrics}</metrics>'
    body += f"<constants>{varied}</constants></experiment>"
    return re.sub(r"(?<=<experiments>).*(?=</experiments>)", lambda _: body, text, flags=re.S)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", default=read_field("Repetitions")[0])
    parser.add_argument("--steps", default=read_field("Time limit")[0])
    parser.add_argument("--out", help="a directory for the model, the table and the plot")
    options = parse_with_netlogo(parser)
    netlogo = options.netlogo
    library_model = next(netlogo.home.glob(LIBRARY_MODEL), None)
    if library_model is None:
        print(f"Skipped: {netlogo} has no Wolf Sheep Predation.")
        return
    with (
        tempfile.TemporaryDirectory() as temporary_directory,
        contextlib.chdir(options.out or temporary_directory),
    ):
        model = Path("sheep").with_suffix(library_model.suffix)
        text = build_edited_model(library_model, options.repetitions, options.steps)
        model.write_text(text, encoding="utf-8")
        start = time.perf_counter()
        PAGE.run_commands("--netlogo", str(netlogo.home), rename=("sheep.nlogo", model.name))
        print(f"The experiment took {time.perf_counter() - start:.0f} s.")
        PAGE.run_python()


if __name__ == "__main__":
    main()
