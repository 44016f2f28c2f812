"""Measure the wall-clock time of a full `pyimos reproduce`.

python benchmarks/reproduce.py
"""

import subprocess
import sys
import tempfile
import time

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as output_directory:
        command = [sys.executable, "-m", "pyimos", "reproduce", "--out", output_directory]
        start_time = time.perf_counter()
        subprocess.run(command, check=True)
        print(f"pyimos reproduce: {time.perf_counter() - start_time:.0f} s")
