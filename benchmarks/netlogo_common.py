"""Shared by the NetLogo benchmarks: selecting NetLogo, writing a model and running a tutorial."""

import re
import shlex
import sys
from pathlib import Path

from pyimos.cli.main import main
from pyimos_bridge import NetLogoNotFound, find_netlogo, model_path

SEPARATOR = "@#$#@#$#@\n"  # between the sections of a .nlogo file


def parse_with_netlogo(parser):
    """Parse the options and resolve `netlogo`. Exit if there is none."""
    parser.add_argument("--netlogo", default="6.4", help="a version or a directory")
    options = parser.parse_args()
    try:
        options.netlogo = find_netlogo(options.netlogo)
    except NetLogoNotFound as error:
        print(f"Skipped: {error}")
        sys.exit()
    return options


def write_model(directory, code):
    """Write a model that has `code` and only a view, and return its path."""
    sections = model_path("template").read_text(encoding="utf-8").split(SEPARATOR)
    sections[0], sections[1], sections[7] = code, sections[1].split("\n\n")[0] + "\n\n", ""
    path = Path(directory, "benchmark.nlogo")
    path.write_text(SEPARATOR.join(sections), encoding="utf-8")
    return path


class TutorialPage:
    def __init__(self, name):
        self.text = (Path(__file__).parents[1] / "docs" / name).read_text(encoding="utf-8")

    def find_code_blocks(self, language):
        return re.findall(rf"```{language}\n(.*?)```", self.text, re.S)

    def run_commands(self, *extra_arguments, rename=("", "")):
        for line in "".join(self.find_code_blocks("sh")).replace(*rename).splitlines():
            main([*shlex.split(line)[1:], *extra_arguments], standalone_mode=False)

    def run_python(self):
        exec("".join(self.find_code_blocks("python")), {})
