"""The tuned options of the learner q-learning, and the hyperparameter search for them."""

from itertools import product

import pyimos
from planner_lives import LATE_END_STEP, SCENARIOS, WINDOW_END_STEPS

SEARCH_SPACE = {
    "history": [1, 2, 3, 4, 5, 6, 8, 10, 12, 16],
    "discount": [0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98],
    "rate": [0.02, 0.05, 0.1, 0.2, 0.4, 0.7, 1],
    "exploration_decay": [1, 100, 300, 600, 1000, 1500, 2500],
    "optimism": [0, 0.1, 0.25, 0.5, 1],
}
COARSE_GRID = [[1, 2, 3, 4, 6, 8], [0.7, 0.9], [0.1, 0.4], [300, 1500], [0, 0.5]]
COARSE_SEEDS, FINE_SEEDS = range(2), range(12)

# The output of `python benchmarks/planner.py tune`: for each window, in the order of SEARCH_SPACE.
TUNED_VALUES = {
    "simple-loop": ((4, 0.8, 0.1, 100, 0.5), (5, 0.9, 0.1, 300, 0.5)),
    "corridor": ((2, 0.5, 0.1, 300, 0.5), (3, 0.7, 0.1, 1000, 0.5)),
    "small-loop": ((2, 0.8, 0.1, 1, 0.1), (2, 0.7, 0.2, 100, 0.5)),
    "generated, corridor's rules": ((1, 0.8, 0.1, 300, 0.5), (1, 0.9, 0.1, 300, 0.5)),
    "generated, small-loop's rules": ((1, 0.9, 0.1, 100, 0), (1, 0.98, 0.2, 1500, 0.1)),
    "corridor, 0.2% noise": ((2, 0.5, 0.02, 300, 0.5), (3, 0.7, 0.1, 1000, 0.5)),
    "corridor, 1% noise": ((2, 0.5, 0.1, 100, 0.25), (2, 0.7, 0.05, 600, 0.5)),
    # Not searched: these are the values for 1% noise.
    "corridor, 2% noise": ((2, 0.5, 0.1, 100, 0.25), (2, 0.7, 0.05, 600, 0.5)),
    "corridor, 5% noise": ((2, 0.7, 0.05, 1, 0.25), (2, 0.8, 0.02, 1500, 0.25)),
    "open-space": ((1, 0.7, 0.05, 300, 0.5), (1, 0.7, 0.1, 1500, 0.5)),
    "continuous": ((2, 0.8, 0.2, 300, 0.5), (2, 0.7, 0.1, 1500, 0.1)),
}


def build_options(scenario_name, values):
    """Return the options of q-learning for `values`, which are in the order of SEARCH_SPACE.

    Initial Q-values are `optimism` times the discounted return of the highest declared proclivity.
    """
    history, discount, rate, exploration_decay, optimism = values
    world = pyimos.make_world(SCENARIOS[scenario_name].world_name)
    rewards = [proclivity for _, _, proclivity in world.interactions]
    # The rooms declare no positive proclivity, so there the most negative one sets the scale.
    reward_scale = max(rewards) or -min(rewards)
    return {
        "history": history,
        "discount": discount,
        "rate": rate,
        "rate_schedule": "harmonic",
        "exploration": 1,
        "exploration_decay": exploration_decay,
        "initial_value": optimism * reward_scale / (1 - discount),
    }


def get_tuned_options(scenario_name, end_step):
    values = TUNED_VALUES[scenario_name][WINDOW_END_STEPS.index(end_step)]
    return build_options(scenario_name, values)


def tune_hyperparameters(runner, scenario_name, end_step):
    """Return the best values from a coarse grid search followed by hill climbing."""

    def compute_score(values, seeds=FINE_SEEDS, step_count=end_step):
        options = build_options(scenario_name, values)
        lives = runner.measure_window(
            scenario_name, "q-learning", end_step, options, step_count=step_count, seeds=seeds
        )
        return lives["satisfaction"].mean()

    grid = sorted(
        product(*COARSE_GRID),
        key=lambda values: -compute_score(values, COARSE_SEEDS, LATE_END_STEP),
    )
    best_values = max(grid[:4], key=compute_score)
    while True:
        next_values = max([best_values, *_iterate_neighbors(best_values)], key=compute_score)
        if next_values == best_values:
            return best_values
        best_values = next_values


def _iterate_neighbors(values):
    """Yield `values` with one hyperparameter moved by at most one position in SEARCH_SPACE."""
    for axis, axis_values in enumerate(SEARCH_SPACE.values()):
        index = axis_values.index(values[axis])
        for value in axis_values[max(0, index - 1) : index + 2]:
            yield (*values[:axis], value, *values[axis + 1 :])
