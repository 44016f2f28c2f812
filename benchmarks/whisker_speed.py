"""Time the sparse coder against FastICA and gradient descent, and process an hour of audio.

    python benchmarks/whisker_speed.py [ica] [lbfgs] [hour] [classify] [--recordings DIRECTORY]

Everything runs on one thread. `lbfgs` uses the simulator, or the recordings in DIRECTORY.
"""

import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import click
import numpy as np
import pandas as pd
import soundfile
from scipy.signal import resample_poly
from sklearn.decomposition import PCA, FastICA
from threadpoolctl import threadpool_limits

from pyimos import SparseCoder, TextureClassifier, simulate_whisker
from pyimos.whisker.recordings import load_recordings
from pyimos.whisker.simulator import TEXTURES, simulate_recordings
from pyimos.whisker.sparse_solvers import (
    compute_loss_and_gradient,
    orthonormalize_columns,
    solve_lbfgs,
)
from pyimos.whisker.whisker_code import gather_windows

SEEDS = range(7)
FIXED_STEP_SIZES = (4, 8, 12)  # 16 diverges
TIMEOUT_FACTOR = 12  # the time limit of gradient descent, as a multiple of the lbfgs time


def compute_amari_error(product):
    magnitudes, count = np.abs(product), len(product)
    column_sum = (magnitudes / magnitudes.max(axis=0)).sum()
    row_sum = (magnitudes.T / magnitudes.max(axis=1)).sum()
    return (column_sum + row_sum - 2 * count) / (2 * count * (count - 1))


def benchmark_ica():
    rows = []
    for seed in SEEDS:
        generator = np.random.default_rng(seed)
        mixing = generator.standard_normal((32, 32))
        mixed = generator.laplace(size=(160_000, 32)) @ mixing.T
        for model in SparseCoder(seed=seed), FastICA(32, random_state=seed):
            start = time.perf_counter()
            model.fit(mixed)
            seconds = time.perf_counter() - start
            amari_error = compute_amari_error(model.components_ @ mixing)
            rows.append((type(model).__name__, seed, seconds, amari_error))
    table = pd.DataFrame(rows, columns=["model", "seed", "seconds", "amari"])
    table = table.pivot(index="seed", columns="model")
    print(table.round(5), table.median().round(5).to_string(), sep="\n\nMedians\n")
    seconds = table["seconds"]
    print(f"{(seconds['FastICA'] / seconds['SparseCoder']).median():.1f} times as fast")


def run_gradient_descent(data, weights, decorrelation, step, is_adaptive, seconds, stop_loss):
    """Return the (time, loss) curve. An adaptive `step` grows until the loss rises."""
    start, curve = time.perf_counter(), []
    loss, gradient = compute_loss_and_gradient(weights, data, decorrelation)
    while time.perf_counter() - start < seconds and loss > stop_loss:
        new_weights = weights - step * gradient
        new_loss, new_gradient = compute_loss_and_gradient(new_weights, data, decorrelation)
        if is_adaptive:
            step *= 1.1 if new_loss < loss else 0.5
        if new_loss < loss or not is_adaptive:
            weights, loss, gradient = new_weights, new_loss, new_gradient
        curve.append((time.perf_counter() - start, loss))
    return np.array(curve)


def compare_solvers(data, decorrelation, seed):
    """Return the time ratios of gradient descent to lbfgs, from the same initial weights."""
    weights = orthonormalize_columns(
        np.random.default_rng(seed).standard_normal((data.shape[1], 32))
    )
    defaults, start, curve = SparseCoder(), time.perf_counter(), []

    def record_loss(loss):
        curve.append((time.perf_counter() - start, loss))

    solve_lbfgs(data, weights, decorrelation, defaults.max_iter, defaults.tol, record_loss)
    lbfgs_curve = np.array(curve)
    # Gradient descent may stop at the final lbfgs loss, since no target is lower.
    run_baseline = partial(
        run_gradient_descent, data, weights, decorrelation, stop_loss=lbfgs_curve[-1, 1] - 1e-4
    )
    seconds = TIMEOUT_FACTOR * lbfgs_curve[-1, 0]
    baseline_curves = {"fixed step": [], "adaptive step": [run_baseline(1, True, seconds)]}
    for step in sorted(FIXED_STEP_SIZES, reverse=True):
        baseline_curves["fixed step"].append(run := run_baseline(step, False, seconds))
        if run[-1, 1] <= lbfgs_curve[-1, 1]:  # another step size matters only if it is faster
            seconds = min(seconds, run[-1, 0])

    def get_time_to_loss(curve, loss):
        return curve[curve[:, 1] <= loss, 0].min(initial=np.inf)

    row = {"lbfgs seconds": lbfgs_curve[-1, 0]}
    for name, curves in baseline_curves.items():
        # The minima may differ, so the target is the lowest loss that both solvers reach.
        target_loss = max(
            lbfgs_curve[-1, 1], min(np.nanmin(curve[:, 1]) for curve in curves) + 1e-4
        )
        for label, loss in ("same loss", target_loss), ("within 1%", 1.01 * target_loss):
            fastest = min(get_time_to_loss(curve, loss) for curve in curves)
            row[f"{name}, {label}"] = fastest / get_time_to_loss(lbfgs_curve, loss)
    return row


def benchmark_solvers(directory):
    simulated = [
        recording
        for group in simulate_recordings().values()
        for recording in group[:3] + group[4:7]
    ]
    recordings = load_recordings(directory or simulated)
    for title, hop, decorrelation in ("Default settings", None, 10), ("The paper's", 15, 1):
        data = PCA(100, whiten=True, random_state=0).fit_transform(gather_windows(recordings, hop))
        table = pd.DataFrame(
            [compare_solvers(np.ascontiguousarray(data), decorrelation, seed) for seed in SEEDS]
        )
        table.loc["median"] = table.median()
        print(f"\n{title}: {len(data):,} windows\n{table.round(2).to_string()}")


def benchmark_one_hour():
    with tempfile.TemporaryDirectory() as directory:
        path, textures = Path(directory, "hour.wav"), list(TEXTURES)
        with soundfile.SoundFile(path, "w", 44100, 1, "PCM_16") as writer:
            for minute in range(60):
                signal = simulate_whisker(textures[minute % len(textures)], 60, seed=minute)
                writer.write(resample_poly(signal / 2, 441, 40))
        # The smaller job runs first, since ru_maxrss is the maximum over all children.
        fit_script = "import pyimos, sys; pyimos.WhiskerCode().fit(sys.argv[1])"
        commands = {
            "WhiskerCode().fit": ["-c", fit_script, path],
            "pyimos whisker learn": ["-m", "pyimos", "whisker", "learn", path],
        }
        for name, arguments in commands.items():
            start = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], check=True, cwd=directory, stdout=subprocess.PIPE
            )
            peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
            print(f"{name}: {time.perf_counter() - start:.1f} s, {peak_gb:.2f} GB")


def benchmark_classification():
    """Classify an hour of stereo at 48 kHz in a new process, and a minute as a live stream."""

    def simulate_stereo(texture, seconds, seed):
        channels = [simulate_whisker(texture, seconds, seed=2 * seed + side) for side in (0, 1)]
        return resample_poly(np.column_stack(channels) / 2, 12, 1)

    examples = {texture: simulate_stereo(texture, 60, 0) for texture in TEXTURES}
    classifier, minute = TextureClassifier().fit(examples, 48_000), simulate_stereo("wood", 60, 1)
    start = time.process_time()
    list(classifier.stream(np.split(minute, 6000), 48_000))
    print(f"Live, in blocks of 10 ms: {(time.process_time() - start) / 60:.1%} of real time")
    with tempfile.TemporaryDirectory() as directory:
        classifier.save(Path(directory, "classifier.json"))
        with soundfile.SoundFile(Path(directory, "hour.wav"), "w", 48_000, 2, "PCM_16") as writer:
            for _ in range(60):
                writer.write(minute)
        arguments = ["-m", "pyimos", "whisker", "classify", "classifier.json", "hour.wav"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, *arguments], check=True, cwd=directory)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"An hour: {seconds:.1f} s of CPU time, at most {after.ru_maxrss / 1e6:.2f} GB")


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(["ica", "lbfgs", "hour", "classify"]))
@click.option("--recordings", "directory")
def main(cases, directory):
    benchmarks = {
        "hour": benchmark_one_hour,
        "classify": benchmark_classification,
        "ica": benchmark_ica,
        "lbfgs": partial(benchmark_solvers, directory),
    }
    with threadpool_limits(1):
        for name in cases or benchmarks:
            print(f"\n{name}", flush=True)
            benchmarks[name]()


if __name__ == "__main__":
    main()
