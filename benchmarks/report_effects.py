"""How often a report's lead names a planted effect, and how often it claims one in pure noise.

python benchmarks/report_effects.py
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support import planted_effects

PLANTED_CASE_COUNT, NULL_CASE_COUNT = 200, 500
DESIGNS = {"grid": planted_effects.build_grid, "Latin hypercube": planted_effects.build_sample}


def main():
    for design, build_runs in DESIGNS.items():
        for order, kind in enumerate(["main effect", "interaction"], 1):
            cases = range(PLANTED_CASE_COUNT)
            results = [planted_effects.check_planted_case(build_runs, order, i) for i in cases]
            named, same = np.mean(results, axis=0)
            print(f"{design}, {kind}: named in {named:.1%}, the same when shuffled in {same:.1%}")
        for noise in planted_effects.NOISE:
            cases = range(NULL_CASE_COUNT)
            claims = [
                planted_effects.claims_effect_in_null_case(build_runs, noise, i) for i in cases
            ]
            print(f"{design}, {noise} noise: an effect is claimed in {np.mean(claims):.1%}")


if __name__ == "__main__":
    main()
