"""Run every benchmark in this directory, one after another, or only those named.

python benchmarks/run_all.py [NAME ...]

The machine should be otherwise idle. A benchmark that lacks a peer or outside data says so.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

SCRIPTS = {
    script.stem: script
    for script in sorted(Path(__file__).parent.glob("*.py"))
    if script.name != Path(__file__).name and "__main__" in script.read_text(encoding="utf-8")
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SCRIPTS))
    names = parser.parse_args().names or SCRIPTS
    if unknown_names := [name for name in names if name not in SCRIPTS]:
        parser.error(f"There is no benchmark {unknown_names[0]}. There are {', '.join(SCRIPTS)}.")
    failed = []
    for name in names:
        print(f"\n# {name}\n", flush=True)
        start = time.perf_counter()
        if subprocess.run([sys.executable, "-u", SCRIPTS[name]], check=False).returncode:
            failed.append(name)
        print(f"\n({name} took {time.perf_counter() - start:.0f} s)", flush=True)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
