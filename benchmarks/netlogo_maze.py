"""The maze tutorial, followed with no window.

python benchmarks/netlogo_maze.py [--netlogo 6.4]

The map, the commands and the analysis are read from docs/tutorials/maze.md.
"""

import argparse
import contextlib
import io
import tempfile
from pathlib import Path

from netlogo_common import TutorialPage, parse_with_netlogo
from pyimos_bridge import NetLogo
from pyimos_bridge.host.model_copies import copy_models

PAGE = TutorialPage("tutorials/maze.md")
CLICKS = [(3, 2), (3, 3), (5, 2)]


def run_life_with_wall_change(model, learner):
    model.set("map-file", str(Path("my-maze.txt").resolve()))
    model.set("learner-file", str(Path(learner, "learner.imos").resolve()))
    # The seed is fixed because imos:load reseeds the learner from it.
    model.command("random-seed 1 set record-trace? true setup repeat 3000 [ go ]")
    for x, y in CLICKS:
        model.command(f"while [ any? turtles-on patch {x} {y} ] [ go ]")
    for x, y in CLICKS:
        model.command(f"set brush 0 brush-wall patch {x} {y}")
    model.command("repeat 5000 [ go ]")
    model.report("imos:write-trace")


def main():
    netlogo = parse_with_netlogo(argparse.ArgumentParser(description=__doc__)).netlogo
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        Path("my-maze.txt").write_text(PAGE.find_code_blocks("text")[0])
        with contextlib.redirect_stdout(io.StringIO()):
            PAGE.run_commands()
        copy_models(Path("pyimos-models"))
        with NetLogo("pyimos-models/maze.nlogo", netlogo=netlogo) as model:
            for learner in ("imos", "planner"):
                run_life_with_wall_change(model, learner)
        PAGE.run_python()


if __name__ == "__main__":
    main()
