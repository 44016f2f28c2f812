"""Sections 3.3 and 4.1 of the 2007 paper: the learning rule, on synthetic lines."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyimos.papers import units
from pyimos.papers.claims import (
    MAJORITY,
    POSITIVE,
    Bound,
    Claim,
    Measure,
    Study,
    StudyData,
    make_effect_measure,
)
from pyimos.papers.estimates import (
    DifferenceOfMeans,
    SampleMean,
    SampleProportion,
)
from pyimos.papers.vision.common import (
    MAX_LINE_DISTANCE_PIXELS,
    PASSIVE_OPTIONS,
    REWARD_BLOCK_STEPS,
    RUN_DESCRIPTION,
    compute_line_following_fraction,
    make_learning_claims,
    score_run,
)
from pyimos.vision import plots, report
from pyimos.vision.edge_filters import Filters
from pyimos.vision.image_gaze import gaze
from pyimos.vision.result import GazeResult
from pyimos.vision.scenes import LINE_ORIENTATIONS, generate_line_image

CONDITIONS: dict[str, dict[str, Any]] = {
    "paper": {"rule": "paper"},
    "passive": {"rule": "paper", **PASSIVE_OPTIONS},
    "soft": {"rule": "paper-soft"},
    "delta": {"rule": "delta"},
    "no momentum": {"rule": "paper", "momentum": 0},
}


def run_lines_study(quick: bool) -> StudyData:
    image = generate_line_image()
    rows = []
    for condition, options in CONDITIONS.items():
        for seed in range(2 if quick else 40):
            result = gaze(image, orientations=LINE_ORIENTATIONS, seed=seed, watch=True, **options)
            action_count = result.final.actions
            path_before, path_after = result.path(before=True), result.path()
            rows.append(
                {
                    "condition": condition,
                    "seed": seed,
                    "momentum": result.trace.attrs["momentum"],
                    **score_run(result),
                    "settled": min(result.settled, len(result.trace)),
                    "along_before": compute_line_following_fraction(path_before, action_count),
                    "along_after": compute_line_following_fraction(path_after, action_count),
                }
            )
    example = gaze(rule="paper")
    factories = {
        "Our Figs. 4 and 5: the lines, before and after the difference of Gaussians, and the eight "
        "Gabor filters for photographs. The lines use every second filter.": _create_filters_figure,
        "Our Figs. 6 and 7: the table with seed 0, and the ideal.": report.create_tables_figure,
        "Our Fig. 8: error and reward in that run.": report.create_curves_figure,
        "Our Fig. 9: its first and last rewards.": report.create_rewards_figure,
        "Our Fig. 10: the path of the frozen gaze, from red to yellow.": report.create_paths_figure,
    }
    return StudyData(
        pd.DataFrame(rows),
        {caption: partial(factory, example) for caption, factory in factories.items()},
    )


def _create_filters_figure(result: GazeResult) -> Figure:
    figure, panels = plots.create_panels(3, height=2.8)
    raw_axes, filtered_axes, filter_bank_axes = panels
    raw_axes.imshow(generate_line_image(), cmap="gray")
    plots.draw_filtered_image(filtered_axes, result.retina.filtered)
    tiles = np.pad(Filters().gabors[:, ::-1], ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
    filter_bank_axes.imshow(np.block([list(tiles[:4]), list(tiles[4:])]), cmap="gray")
    for axes, title in zip(panels, ("Image", "Filtered", "Filters"), strict=True):
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def _make_convergence_measure(condition: str) -> Measure:
    return Measure(
        "Runs that end with every row right",
        SampleProportion("rows_right == 1", condition),
        holds=Bound(low=0.8),
        partly=MAJORITY,
    )


def _make_equivalence_measures(condition: str) -> list[Measure]:
    """Return the rule that `condition` learns as well as the paper's main learning rule."""
    return [
        _make_convergence_measure(condition),
        Measure(
            "Last rewards, less those of the main rule",
            DifferenceOfMeans("reward_last", condition, "paper"),
            units.THREE_DECIMALS,
            holds=Bound.from_tolerance(0.1),
        ),
    ]


CLAIMS = [
    Claim(
        "lines-table",
        "Section 4.1, Fig. 7",
        "Each state comes to prefer the two moves along its edge.",
        [
            _make_convergence_measure("paper"),
            make_effect_measure(
                "Rows right, less those of the passive control",
                DifferenceOfMeans("rows_right", "paper", "passive"),
            ),
            Measure(
                "Mean step from which all stay right", SampleMean("settled", "paper"), units.INTEGER
            ),
        ],
    ),
    *make_learning_claims("lines", ("Fig. 8a", "Fig. 8b", "Fig. 9a", "Fig. 10")),
    Claim(
        "lines-plateau",
        "Section 4.1, Fig. 8b",
        "The reward reaches its plateau early.",
        [
            Measure(
                "First step at which it is within a tenth of its last level",
                SampleMean("plateau", "paper"),
                units.INTEGER,
                holds=Bound.from_tolerance(7500, center=12_500),
                partly=Bound(high=50_000),
                paper_value="about 10,000",
            )
        ],
        method=f"Rewards are averaged over blocks of {REWARD_BLOCK_STEPS:,} steps. The rule "
        "allows a factor of two.",
    ),
    Claim(
        "lines-followed",
        "Section 4.1, Fig. 10",
        "After learning, the gaze runs along the lines.",
        [
            Measure(
                "Moves along a line, afterwards", SampleMean("along_after", "paper"), holds=MAJORITY
            ),
            Measure("Before learning", SampleMean("along_before", "paper")),
            make_effect_measure("The gain", SampleMean("along_after - along_before", "paper")),
        ],
        method=f"A move counts if it is parallel to a line within {MAX_LINE_DISTANCE_PIXELS} "
        "pixels. That is computed from the geometry of the image, not from the agent's filters.",
    ),
    Claim(
        "passive-viewing",
        "Sections 2 and 5.1",
        "Without action of its own, the agent cannot find out what its states mean.",
        [
            Measure(
                "Rows right in the passive control",
                SampleMean("rows_right", "passive"),
                holds=Bound(high=1.5 / LINE_ORIENTATIONS),
            ),
            Measure("Rows right with action", SampleMean("rows_right", "paper"), holds=MAJORITY),
        ],
        method=f"The chance level is one row in {LINE_ORIENTATIONS}. This tests the paper's "
        "learner, and not its argument that no passive learner could do it.",
    ),
    Claim(
        "delta-rule",
        "Section 3.3",
        "The delta rule, without normalising, gives similar results.",
        _make_equivalence_measures("delta"),
    ),
    Claim(
        "soft-policy",
        "Section 3.3",
        "A policy that does not favour the best move gives comparable results.",
        _make_equivalence_measures("soft"),
    ),
    Claim(
        "soft-policy-slower",
        "Section 3.3",
        "That policy is slower, above all at the start.",
        [
            make_effect_measure(
                "First rewards of the main rule, less those of this one",
                DifferenceOfMeans("reward_first", "paper", "soft"),
                units.THREE_DECIMALS,
            ),
            Measure(
                "Extra steps until all rows stay right",
                DifferenceOfMeans("settled", "soft", "paper"),
                units.INTEGER,
                holds=POSITIVE,
            ),
        ],
        method="The paper may mean only that each choice takes more computation. We interpret "
        "it as slower learning.",
    ),
    Claim(
        "momentum-helps",
        "Section 3.3",
        "Repeating the last move now and then helps early learning.",
        [
            Measure(
                "Steps saved until all rows stay right",
                DifferenceOfMeans("settled", "no momentum", "paper"),
                units.INTEGER,
                holds=POSITIVE,
            ),
            Measure(
                "First rewards, less those without it",
                DifferenceOfMeans("reward_first", "paper", "no momentum"),
                units.THREE_DECIMALS,
                partly=POSITIVE,
            ),
        ],
    ),
    Claim(
        "momentum-fades",
        "Section 3.3",
        "Late in learning, that repetition hardly matters.",
        [
            Measure(
                "Last rewards, less those without repetition",
                DifferenceOfMeans("reward_last", "paper", "no momentum"),
                units.THREE_DECIMALS,
                holds=Bound.from_tolerance(0.05),
                partly=Bound.from_tolerance(0.1),
            ),
            Measure(
                "Final straightness, less that without it",
                DifferenceOfMeans("straight_after", "paper", "no momentum"),
                units.TWO_DECIMALS,
                holds=Bound.from_tolerance(0.1),
            ),
        ],
    ),
    Claim(
        "momentum-brief",
        "Section 3.3",
        "Repetition alone seldom makes a long straight run.",
        [
            Measure(
                f"Chance of {repeats} repeats in a row",
                SampleMean(f"momentum ** {repeats}", "paper"),
                units.Unit(3, "%", 100),
                paper_value="under 0.14%",
            )
            for repeats in (5, 6)
        ],
        untestable_reason="This is arithmetic, and the paper's formula is illegible in our "
        "copy. Its figure is right if a run of six steps means six repeats, and not if it means "
        "five.",
    ),
]

STUDIES = [
    Study(
        "lines",
        "Synthetic lines",
        f"Four filters, on lines at four angles. {RUN_DESCRIPTION} As printed, the paper's filters "
        "do not give its results, so ours differ in three ways: the Gabor wave runs across the "
        "edge, each Gaussian sums to 1, and the state ignores the response's sign.",
        CLAIMS,
        run_lines_study,
        estimated_seconds=12,
    )
]
