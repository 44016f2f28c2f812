"""Measure the steps that each invariance rule needs until every table row stays correct.

python benchmarks/gaze_learning.py [clean] [noisy] [unseen] [evidence] [--seeds N]
"""

from functools import partial

import click
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import pyimos
from pyimos.vision.scenes import (
    ANISOTROPIC_PHOTOS,
    HELD_OUT_PHOTOS,
    PHOTOS,
    get_photo_path,
)
from pyimos.vision.scores import find_correct_rows

STEP_COUNT = 200_000
# The rest of scikit-image's distinct sample images.
OTHER_IMAGES = (
    *("chessboard_GRAY", "clock_motion", "color", "horse", "logo", "microaneurysms", "page"),
    *("phantom", "text"),
)
RULE_OPTIONS = {
    "paper": {"rule": "paper"},
    "paper-soft": {"rule": "paper-soft"},
    "delta": {"rule": "delta"},
    "channel": {},
    "channel with geometry": {"geometry": True},
}


def measure_images(image_names, measure, seed_count):
    """Return a list of `measure(retina, seed)` per image. Nothing is timed, so all cores run."""

    def measure_image(name):
        retina = pyimos.Retina(get_photo_path(name))
        return [measure(retina, seed) for seed in range(seed_count)]

    return Parallel(-1, batch_size=1)(delayed(measure_image)(name) for name in image_names)


def measure_settling_step(retina, seed, **options):
    return pyimos.gaze(retina, STEP_COUNT, seed=seed, watch=True, **options).settled


def is_table_correct(retina, seed, geometry):
    return find_correct_rows(pyimos.gaze(retina, 750, seed=seed, geometry=geometry).table).all()


def print_settling_steps(seed_count, **noise_options):
    """Print each rule's median settling step."""
    medians = {}
    for name, options in RULE_OPTIONS.items():
        measure = partial(measure_settling_step, **options, **noise_options)
        steps = np.ravel(measure_images(PHOTOS, measure, seed_count))
        medians[name] = np.median(steps)
        print(
            f"  {name:22} median {medians[name]:9,.0f} steps; "
            f"{np.isfinite(steps).sum()} of {len(steps)} runs settle, "
            f"{np.less(steps, STEP_COUNT / 2).sum()} in the first half"
        )
    ratio = min(medians[name] for name in ("paper", "paper-soft", "delta")) / medians["channel"]
    print(f"  channel needs {ratio:.0f} times fewer than the paper's best rule")


def print_success_rates(seed_count):
    """Print the fraction of runs in which every row is correct at step 750."""
    for title, names in (("held-out photos", HELD_OUT_PHOTOS), ("the nine photos", PHOTOS)):
        for geometry in (False, True):
            measure = partial(is_table_correct, geometry=geometry)
            rates = np.mean(measure_images(names, measure, 25 * seed_count), axis=1)
            details = ", ".join(
                f"{name} {rate:.0%}" for name, rate in zip(names, rates, strict=True)
            )
            print(f"  {title}, geometry {geometry}: {rates.mean():.1%} ({details})")


def print_flag_accuracy(seed_count):
    """Print how well the flag `doubtful` detects incorrect rows after 5,000 steps."""
    paths = [get_photo_path(name) for name in PHOTOS | HELD_OUT_PHOTOS | ANISOTROPIC_PHOTOS]
    paths += [get_photo_path("brick").with_name(f"{name}.png") for name in OTHER_IMAGES]
    tables = {}
    for path in paths:
        retina = pyimos.Retina(path)
        runs = [pyimos.gaze(retina, seed=seed).rows for seed in range(seed_count)]
        tables[path.stem] = pd.concat(runs)
    rows = pd.concat(tables, names=["image"])
    counts = pd.DataFrame(
        {
            "right": rows["right"],
            "right and flagged": rows["right"] & rows["doubtful"],
            "wrong": ~rows["right"],
            "wrong and not flagged": ~rows["right"] & ~rows["doubtful"],
        }
    )
    counts = counts.groupby("image").sum()
    totals = counts.sum()
    print(counts[counts["right and flagged"] + counts["wrong"] > 0].to_string())
    print(
        f"  On {len(paths)} images, {totals['wrong']} of {len(rows):,} rows are wrong, and "
        f"{totals['wrong and not flagged'] / len(rows):.2%} are wrong and not flagged. "
        f"{totals['right and flagged'] / totals['right']:.1%} of the right rows are flagged."
    )


BENCHMARKS = {
    "clean": print_settling_steps,
    "noisy": partial(print_settling_steps, noise=0.1, motor_error=2),
    "unseen": print_success_rates,
    "evidence": print_flag_accuracy,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--seeds", "seed_count", default=20)
def main(names, seed_count):
    for name in names or BENCHMARKS:
        print(name, flush=True)
        BENCHMARKS[name](seed_count)


if __name__ == "__main__":
    main()
