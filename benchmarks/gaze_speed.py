"""Time `pyimos.gaze` against a literal NumPy loop, on a large photo, and from a cold start.

python benchmarks/gaze_speed.py
"""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import convolve

import pyimos
from pyimos.vision.edge_filters import Filters
from pyimos.vision.scenes import get_photo_path
from pyimos.vision.scores import find_correct_rows

STEP_COUNT = 200_000

COLD_START_SCRIPT = """
import resource, sys, time
start_time = time.perf_counter()
import pyimos
pyimos.gaze(sys.argv[1], 200_000)
print(time.perf_counter() - start_time, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000)
"""


def run_literal_loop(path, n=8):
    """Run the paper's equations and policy without optimization, and return the table."""
    random = np.random.default_rng(0)
    y, x = np.indices((15, 15)) - 7
    narrow, wide = (np.exp(-(x**2 + y**2) / width**2) for width in (1.875, 3.75))
    grayscale = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)[::-1] / 255
    image = convolve(grayscale, narrow / narrow.sum() - wide / wide.sum())
    image -= image.mean()
    image /= np.abs(image).max()
    gabors, offsets = Filters(n).gabors, np.arange(-15, 16)
    height, width = image.shape

    def compute_response(x, y):
        patch = image[np.ix_((round(y) + offsets) % height, (round(x) + offsets) % width)]
        response = np.array([np.sum(gabor * patch) for gabor in gabors])
        return response / np.linalg.norm(response)

    table = random.random((n, 2 * n))
    table /= table.sum(axis=1, keepdims=True)
    x, y, action, trace = random.random() * width, random.random() * height, None, []
    response = compute_response(x, y)
    for _ in range(STEP_COUNT):
        state = np.argmax(np.abs(response))
        if action is None or random.random() >= 0.3:
            best_action = np.argmax(table[state])
            while True:
                action = random.integers(2 * n)
                if action == best_action or random.random() < 1.55 * table[state, action]:
                    break
        x = (x + 7 * np.cos(action * np.pi / n)) % width
        y = (y + 7 * np.sin(action * np.pi / n)) % height
        previous_response, response = response, compute_response(x, y)
        reward = previous_response @ response
        table[state, action] = max(0, table[state, action] + 0.002 * reward)
        table[state] /= table[state].sum()
        trace.append((x, y, state, action, reward))
    return table


def measure_median_seconds(function, repeat=9):
    function()
    return float(np.median(timeit.repeat(function, number=1, repeat=repeat)))


def measure_cold_start(path):
    command = [sys.executable, "-c", COLD_START_SCRIPT, path]
    seconds, megabytes = map(float, subprocess.check_output(command).split())
    return f"{seconds:.2f} s and {megabytes:.0f} MB in a fresh process, imports included"


def main():
    cv2.setNumThreads(1)
    small_path = get_photo_path("camera")
    start_time = time.perf_counter()
    table = run_literal_loop(small_path)
    literal_seconds = time.perf_counter() - start_time
    print(f"512 × 512, {STEP_COUNT:,} steps, from the file")
    correct_row_count = find_correct_rows(table).sum()
    print(f"  literal numpy  {literal_seconds:.1f} s, {correct_row_count} of 8 rows correct")
    for rule in ("paper", "channel"):
        seconds = measure_median_seconds(
            lambda rule=rule: pyimos.gaze(small_path, STEP_COUNT, rule=rule)
        )
        print(f"  {rule:14} {seconds * 1000:.1f} ms, {literal_seconds / seconds:.0f} times as fast")
    print(f"  channel        {measure_cold_start(small_path)}")

    with tempfile.TemporaryDirectory() as directory:
        large_path = Path(directory, "large.jpg")
        cv2.imwrite(
            str(large_path),
            np.tile(cv2.imread(str(get_photo_path("china"))), (8, 7, 1))[:3000, :4000],
        )
        print(f"4000 × 3000 color JPEG, {STEP_COUNT:,} steps\n  {measure_cold_start(large_path)}")
        seconds = measure_median_seconds(lambda: pyimos.gaze(large_path, STEP_COUNT), 3)
        print(f"  {seconds:.2f} s for the call alone")
        command = [
            sys.executable,
            "-m",
            "pyimos",
            "gaze",
            large_path,
            "--out",
            Path(directory, "out"),
        ]
        start_time = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds = time.perf_counter() - start_time
        print(f"  {seconds:.2f} s for pyimos gaze, with its files and report")

    learner, response = pyimos.Invariance(8), np.arange(8.0)
    learner.start(response)
    seconds = measure_median_seconds(lambda: [learner.step(response) for _ in range(10_000)])
    print(f"Invariance.step  {seconds * 100:.1f} µs")


if __name__ == "__main__":
    main()
