"""Lives in `textures` with true and with shuffled whisks, in Python and in NetLogo.

python benchmarks/textures.py [--lives N] [--learner NAME] [--engine ENGINE] [--recordings DIR]
"""

import click
import pandas as pd
from joblib import Parallel, delayed

import pyimos

STEP_COUNT = 3000
DEFAULT_LIFE_COUNTS = {"python": 50, "netlogo": 8}


def measure_life(seed, shuffled, **options):
    """Count the moves and falls of one life, and average the proclivity over its last third."""
    trace = pyimos.run("textures", steps=STEP_COUNT, seed=seed, shuffled=shuffled, **options)
    moves = trace["outcome"][trace["action"] == ">"]
    return {
        "whisks": "shuffled" if shuffled else "true",
        "seed": seed,
        "forward": (moves == "t").sum(),
        "falls": (moves == "f").sum(),
        "satisfaction": trace["proclivity"].iloc[2 * STEP_COUNT // 3 :].mean(),
    }


def compare_conditions(life_count, engine, **options):
    jobs = [
        delayed(measure_life)(seed, shuffled, engine=engine, **options)
        for seed in range(life_count)
        for shuffled in (False, True)
    ]
    lives = pd.DataFrame(Parallel(-1 if engine == "python" else 1)(jobs))
    means = lives.drop(columns="seed").groupby("whisks", sort=False).mean()
    means["falls_per_attempt"] = means["falls"] / (means["forward"] + means["falls"])
    print(f"{engine}, {life_count} lives\n{means.round(3).to_string()}")
    paired = lives.pivot(index="seed", columns="whisks", values="satisfaction")
    improved_count = (paired["true"] > paired["shuffled"]).sum()
    print(
        f"True whisks give more satisfaction in {improved_count} of {life_count} pairs of lives.",
        flush=True,
    )


@click.command(help=__doc__)
@click.option("--lives", type=int, help="[default: 50 in Python, 8 in NetLogo]")
@click.option("--learner", default="imos")
@click.option("--engine", type=click.Choice(list(DEFAULT_LIFE_COUNTS)), help="[default: both]")
@click.option("--recordings", help="A directory with a subdirectory for each texture.")
def main(lives, engine, **options):
    for engine_name in [engine] if engine else DEFAULT_LIFE_COUNTS:
        try:
            compare_conditions(lives or DEFAULT_LIFE_COUNTS[engine_name], engine_name, **options)
        except pyimos.PyimosError as error:
            if engine or engine_name == "python":
                raise
            print(f"Skipped NetLogo: {error}")


if __name__ == "__main__":
    main()
