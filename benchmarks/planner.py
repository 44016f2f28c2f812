"""Compare the planner with the other learners and with its performance targets.

    python benchmarks/planner.py [SECTION ...] [--lives N] [--learner NAME]

comparison  every learner in every world, with the optimum
optimum     98% of the optimum over steps 9,001 to 10,000, and no life at or below 0
early       satisfaction over steps 2,001 to 3,000
foraging    95% of lives forage in the two rooms
noise       85% of the corridor's noise-free optimum with up to 5% noise
changes     90% of the new optimum after a change, and faster recovery than initial learning
speed       100 µs per step on average and 100 ms at most; needs an idle machine
memory      memory use during a noisy life of a million steps
tune        the hyperparameter search for q_learning.py; runs only if named

Seeds start at 2000 by default. With generated mazes, each life has a different maze.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from planner_changes import (
    MAP_CHANGES,
    PHASE_STEPS,
    PHASES,
    RECOVERY_WINDOW_STEPS,
    measure_map_change,
)
from planner_cost import measure_long_life, measure_step_times, run_in_new_process
from planner_lives import (
    EARLY_END_STEP,
    FIRST_SEED,
    LATE_END_STEP,
    MAZE_SCENARIOS,
    NOISY_SCENARIOS,
    ROOM_SCENARIOS,
    SCENARIOS,
    WINDOW_END_STEPS,
    WINDOW_STEPS,
    BenchmarkRunner,
)
from q_learning import SEARCH_SPACE, get_tuned_options, tune_hyperparameters

EARLY_TARGETS = {
    "simple-loop": 2.9,
    "corridor": 5.0,
    "small-loop": 1.5,
    "corridor, 2% noise": 4.5,
    "corridor, 5% noise": 3.0,
}
LEARNER_TITLES = {"imos": "IMOS", "q-learning": "Q-learning"}


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def format_number(value):
    return "–" if pd.isna(value) else f"{value:z.2f}".replace("-", "−")


def format_percentage(fraction):
    return f"{fraction:z.1%}".replace("-", "−")


def format_mean_and_sd(values):
    return f"{format_number(values.mean())} ± {format_number(values.std())}"


def format_verdict(is_target_met):
    return "yes" if is_target_met else "**no**"


def format_window(end_step):
    return f"{end_step - WINDOW_STEPS + 1:,} to {end_step:,}"


def filter_scenarios(names, arguments):
    return [name for name in names if not arguments.world or name in arguments.world]


def report_comparison(runner, arguments):
    learner_names = dict.fromkeys(["random", "reactive", "imos", "q-learning", arguments.learner])
    titles = [LEARNER_TITLES.get(name, name) for name in learner_names]

    def measure_learners(scenario_name, end_step):
        """Return one table of lives per learner."""
        options = {"q-learning": get_tuned_options(scenario_name, end_step)}
        return [
            runner.measure_window(scenario_name, name, end_step, options.get(name))
            for name in learner_names
        ]

    for end_step in WINDOW_END_STEPS:
        window = format_window(end_step)
        print(f"\nSatisfaction over steps {window}, mean ± sd. Optima are without noise.")
        print_header("World", *titles, "Optimum", "Q-learning's k")
        for name in filter_scenarios(SCENARIOS, arguments):
            tables = measure_learners(name, end_step)
            cells = [format_mean_and_sd(lives["satisfaction"]) for lives in tables]
            optimum = format_number(tables[0]["optimum"].mean())
            print_row(name, *cells, optimum, str(get_tuned_options(name, end_step)["history"]))

    print(f"\nLives at or below 0, over steps {' / '.join(map(format_window, WINDOW_END_STEPS))}.")
    print_header("World", *titles)
    for name in filter_scenarios(SCENARIOS, arguments):
        tables_by_window = [measure_learners(name, end_step) for end_step in WINDOW_END_STEPS]
        cells = [
            " / ".join(f"{(lives['satisfaction'] <= 0).mean():.0%}" for lives in tables)
            for tables in zip(*tables_by_window, strict=True)
        ]
        print_row(name, *cells)

    print("\nLives that forage, and the mean targets of all lives.")
    print_header("World", "Steps", *titles)
    for name in filter_scenarios(ROOM_SCENARIOS, arguments):
        for end_step in WINDOW_END_STEPS:
            cells = [
                f"{lives['forages'].mean():.0%}, {lives['targets'].mean():.1f}"
                for lives in measure_learners(name, end_step)
            ]
            print_row(name, format_window(end_step), *cells)


def report_optimum(runner, arguments):
    print_header(
        "Maze", "Share of optimum", "Worst life", "Lives under 98%", "At or below 0", "Met"
    )
    for name in filter_scenarios(MAZE_SCENARIOS, arguments):
        lives = runner.measure_window(name, arguments.learner, LATE_END_STEP)
        fractions = lives["optimum_fraction"]
        nonpositive_count = (fractions <= 0).sum()
        print_row(
            name,
            format_percentage(fractions.mean()),
            format_percentage(fractions.min()),
            str((fractions < 0.98).sum()),
            str(nonpositive_count),
            format_verdict(fractions.mean() >= 0.98 and not nonpositive_count),
        )


def report_early_satisfaction(runner, arguments):
    print_header("World", f"Steps {format_window(EARLY_END_STEP)}", "Worst life", "Target", "Met")
    for name in filter_scenarios(EARLY_TARGETS, arguments):
        values = runner.measure_window(name, arguments.learner, EARLY_END_STEP)["satisfaction"]
        print_row(
            name,
            format_mean_and_sd(values),
            format_number(values.min()),
            format_number(EARLY_TARGETS[name]),
            format_verdict(values.mean() >= EARLY_TARGETS[name]),
        )


def report_foraging(runner, arguments):
    print_header(
        "World", "Steps", "Lives that forage", "Mean targets", "Fewest", "Satisfaction", "Met"
    )
    for name in filter_scenarios(ROOM_SCENARIOS, arguments):
        for end_step in WINDOW_END_STEPS:
            lives = runner.measure_window(name, arguments.learner, end_step)
            foraging_fraction = lives["forages"].mean()
            print_row(
                name,
                format_window(end_step),
                f"{foraging_fraction:.0%}",
                f"{lives['targets'].mean():.1f}",
                str(lives["targets"].min()),
                format_mean_and_sd(lives["satisfaction"]),
                format_verdict(foraging_fraction >= 0.95),
            )


def report_noise(runner, arguments):
    window = format_window(LATE_END_STEP)
    print_header("World", f"Steps {window}", "Share of clean optimum", "Worst life", "Met")
    for name in filter_scenarios(NOISY_SCENARIOS, arguments):
        lives = runner.measure_window(name, arguments.learner, LATE_END_STEP)
        fractions = lives["optimum_fraction"]
        print_row(
            name,
            format_mean_and_sd(lives["satisfaction"]),
            format_percentage(fractions.mean()),
            format_percentage(fractions.min()),
            format_verdict(fractions.mean() >= 0.85),
        )


def report_map_changes(runner, arguments):
    print(
        f"\nEach phase has {PHASE_STEPS:,} steps, and a share is measured over its last "
        f"{WINDOW_STEPS:,}. Recovery is the mean number of steps until a moving average over "
        f"{RECOVERY_WINDOW_STEPS} reaches 90% of the optimum, or {PHASE_STEPS:,} if it never does."
    )
    share_titles = "Share, changed", "Worst life", "Share, restored"
    recovery_titles = [f"Recovery, {phase}" for phase in PHASES]
    print_header("Change", "New optimum", *share_titles, *recovery_titles, "Met")
    for name in filter_scenarios(MAP_CHANGES, arguments):
        lives = pd.DataFrame(runner.map_seeds(measure_map_change, name, arguments.learner))
        means, fractions = lives.mean(), lives["changed", "optimum_fraction"]
        recovery_steps = {phase: means[phase, "recovery_steps"] for phase in PHASES}
        recovers_faster = recovery_steps["restored"] < recovery_steps["initial"]
        print_row(
            name,
            format_number(means["changed", "optimum"]),
            format_percentage(fractions.mean()),
            format_percentage(fractions.min()),
            format_percentage(means["restored", "optimum_fraction"]),
            *(f"{step_count:,.0f}" for step_count in recovery_steps.values()),
            format_verdict(fractions.mean() >= 0.9 and recovers_faster),
        )


def report_speed(runner, arguments):
    print_header("World", "Set-up, s", "Mean, µs", "99.9% within, ms", "Worst, ms", "Met")
    cases = {name: (name, ()) for name in SCENARIOS}
    cases["corridor, changed and back"] = "corridor", ("small-loop", "corridor")
    for title in filter_scenarios(cases, arguments):
        name, maps = cases[title]
        setup_seconds, seconds = run_in_new_process(
            measure_step_times, name, arguments.learner, runner.seeds, maps
        )
        mean_microseconds, max_milliseconds = seconds.mean() * 1e6, seconds.max() * 1e3
        print_row(
            title,
            format_number(setup_seconds),
            f"{mean_microseconds:.1f}",
            format_number(np.quantile(seconds, 0.999) * 1e3),
            f"{max_milliseconds:.1f}",
            format_verdict(mean_microseconds <= 100 and max_milliseconds <= 100),
        )


def report_memory(runner, arguments):
    for name in filter_scenarios(NOISY_SCENARIOS, arguments):
        rows, file_size = run_in_new_process(
            measure_long_life, name, arguments.learner, arguments.long_life, runner.seeds[0]
        )
        print(f"\n{name}, one life:")
        print_header("Step", "Memory growth, MB", "Schemas or states", "Mean, µs", "Worst, ms")
        for row in rows:
            print_row(
                f"{row['step']:,}",
                format_number(row["rss_growth"] / 1e6),
                f"{row['schema_count']:,}",
                f"{row['mean_seconds'] * 1e6:.1f}",
                f"{row['max_seconds'] * 1e3:.1f}",
            )
        first_half_growth = rows[4]["rss_growth"]
        second_half_growth = rows[9]["rss_growth"] - first_half_growth
        print(
            f"\nMemory grew by {format_number(first_half_growth / 1e6)} MB in the first half and "
            f"by {format_number(second_half_growth / 1e6)} MB in the second. "
            f"The final saved learner takes {file_size / 1e3:,.0f} kB."
        )


def report_tuning(runner, arguments):
    print(f"\n# {', '.join(SEARCH_SPACE)}")
    for name in filter_scenarios(SCENARIOS, arguments):
        best_values = tuple(
            tune_hyperparameters(runner, name, end_step) for end_step in WINDOW_END_STEPS
        )
        print(f'"{name}": {best_values},', flush=True)


DEFAULT_SECTIONS = {
    "comparison": report_comparison,
    "optimum": report_optimum,
    "early": report_early_satisfaction,
    "foraging": report_foraging,
    "noise": report_noise,
    "changes": report_map_changes,
    "speed": report_speed,
    "memory": report_memory,
}
SECTIONS = DEFAULT_SECTIONS | {"tune": report_tuning}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sections", nargs="*", help="default: all except tune")
    parser.add_argument("--lives", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    parser.add_argument("--learner", default="planner")
    parser.add_argument("--world", action="append", help="report only the rows with this name")
    parser.add_argument("--workers", type=int, help="default: one per core")
    parser.add_argument("--long-life", type=int, default=10**6, help="steps in the memory section")
    arguments = parser.parse_args()
    if unknown_sections := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown section {min(unknown_sections)!r}")
    with ProcessPoolExecutor(arguments.workers) as pool:
        runner = BenchmarkRunner(pool, arguments.lives, arguments.first_seed)
        for name in arguments.sections or DEFAULT_SECTIONS:
            print(f"\n## {name}")
            SECTIONS[name](runner, arguments)


if __name__ == "__main__":
    main()
