"""Section 4.2 of the 2007 paper: natural images."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import cv2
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
    PearsonCorrelation,
    SampleMean,
)
from pyimos.papers.vision.common import (
    EXAMPLE_PHOTOS,
    PASSIVE_OPTIONS,
    RUN_DESCRIPTION,
    get_photo_names,
    make_learning_claims,
    score_run,
)
from pyimos.vision import plots, report
from pyimos.vision.edge_filters import Retina
from pyimos.vision.filter_learning import estimate_field_orientations
from pyimos.vision.image_gaze import gaze
from pyimos.vision.images import read_grayscale
from pyimos.vision.result import GazeResult
from pyimos.vision.scenes import get_photo_path
from pyimos.vision.scores import build_ideal_table

ResultsByPhoto = dict[str, GazeResult]


def run_photos_study(quick: bool) -> StudyData:
    rows = []
    examples: ResultsByPhoto = {}
    conditions: dict[str, tuple[int, dict[str, Any]]] = {
        "paper": (1 if quick else 20, {}),
        "passive": (1 if quick else 3, PASSIVE_OPTIONS),
        "16 filters": (1 if quick else 3, {"orientations": 16}),
    }
    for photo_name, condition in itertools.product(get_photo_names(quick), conditions):
        seed_count, options = conditions[condition]
        photo_path = get_photo_path(photo_name)
        metadata = {
            "condition": condition,
            "scene": photo_name,
            "edges": _compute_edge_coherence(Retina(photo_path)),
        }
        for seed in range(seed_count):
            result = gaze(photo_path, rule="paper", seed=seed, **options)
            rows.append({**metadata, "seed": seed, **score_run(result)})
            if photo_name in EXAMPLE_PHOTOS:
                examples.setdefault(photo_name, result)
    for seed in range(2 if quick else 20):
        # Runs on the lines are independent, so each counts as a separate scene.
        metadata = {"condition": "lines", "scene": f"lines {seed}", "seed": seed}
        rows.append(metadata | score_run(gaze(rule="paper", seed=seed)))
    factories: dict[str, Callable[[ResultsByPhoto], Figure]] = {
        "Our Fig. 11: some of the photographs, before and after the difference of Gaussians. "
        "Credits: NASA (astronaut), Rachel Michetti (coffee), and under CC BY 2.0 danielbuechele "
        "(china) and vultilion (flower), on Flickr.": _create_photos_figure,
        "Our Fig. 12: the tables learned with seed 0, and the ideal.": _create_tables_figure,
        "Our Figs. 13 and 14: RMS error, and the running average of reward.": _create_curves_figure,
        "Our Fig. 15: the first and the last rewards.": _create_rewards_figure,
        "Our Fig. 16: the frozen gaze, before and after learning.": _create_paths_figure,
    }
    return StudyData(
        pd.DataFrame(rows),
        {caption: partial(factory, examples) for caption, factory in factories.items()},
    )


def _compute_edge_coherence(retina: Retina) -> float:
    """Return the mean orientation coherence, from 0 to 1, of non-constant filter-sized tiles."""
    size = retina.filters.filter_size
    patches = np.lib.stride_tricks.sliding_window_view(retina.filtered, (size, size))
    tiles = patches[::size, ::size].reshape(-1, size, size).astype(np.float64)
    return float(estimate_field_orientations(tiles[np.ptp(tiles, axis=(1, 2)) > 0])[1].mean())


def _create_photos_figure(examples: ResultsByPhoto) -> Figure:
    figure, (raw_panels, filtered_panels) = plots.create_panels(
        len(examples), height=2.1, row_count=2
    )
    for raw_axes, filtered_axes, (photo_name, result) in zip(
        raw_panels, filtered_panels, examples.items(), strict=True
    ):
        raw_axes.imshow(cv2.pyrDown(read_grayscale(get_photo_path(photo_name))), cmap="gray")
        raw_axes.set_title(photo_name)
        raw_axes.set_axis_off()
        plots.draw_filtered_image(filtered_axes, result.retina.filtered)
    return figure


def _create_tables_figure(examples: ResultsByPhoto) -> Figure:
    tables = {photo_name: result.table for photo_name, result in examples.items()}
    tables["Ideal"] = build_ideal_table(8)
    figure, panels = plots.create_panels(len(tables), height=1.7)
    for axes, (title, table) in zip(panels, tables.items(), strict=True):
        plots.draw_table(axes, table, title)
    return figure


def _create_curves_figure(examples: ResultsByPhoto) -> Figure:
    figure, (error_axes, reward_axes) = plots.create_panels(2, height=3)
    for photo_name, result in examples.items():
        curve = result.curve()
        plots.draw_curve(
            error_axes, curve["step"], curve["rms_error"], "RMS error", label=photo_name
        )
        plots.draw_curve(
            reward_axes, *report.downsample_running_reward(result), "Reward", linewidth=0.6
        )
    error_axes.set_ylim(bottom=0)
    error_axes.legend()
    return figure


def _create_rewards_figure(examples: ResultsByPhoto) -> Figure:
    figure, panel_rows = plots.create_panels(len(examples), height=2.1, row_count=2)
    for panels, stage in zip(panel_rows, ("first", "last"), strict=True):
        for axes, (photo_name, result) in zip(panels, examples.items(), strict=True):
            plots.draw_rewards(axes, result.rewards(before=stage == "first"), stage)
            axes.set_title(f"{photo_name}, {stage}")
    return figure


def _create_paths_figure(examples: ResultsByPhoto) -> Figure:
    figure, panel_rows = plots.create_panels(len(examples), height=2.3, row_count=2)
    for panels, (stage, is_before) in zip(panel_rows, report.STAGE_LABELS.items(), strict=True):
        for axes, (photo_name, result) in zip(panels, examples.items(), strict=True):
            title = f"{photo_name}, {stage.lower()}"
            plots.draw_path(axes, result.path(before=is_before), result.retina.filtered, title)
    return figure


CLAIMS = [
    Claim(
        "photos-table",
        "Section 4.2, Fig. 12",
        "On photographs too, the best moves match the edges, with some errors.",
        [
            Measure(
                "Rows right",
                SampleMean("rows_right", "paper", "scene"),
                holds=Bound(low=0.75),
                partly=MAJORITY,
            ),
            Measure(
                "Mean angle of the best move to the edge",
                SampleMean("degrees_off", "paper", "scene"),
                units.DEGREES,
            ),
            make_effect_measure(
                "Rows right, less those of the passive control",
                DifferenceOfMeans("rows_right", "paper", "passive", "scene"),
            ),
        ],
    ),
    *make_learning_claims("photos", ("Fig. 13", "Fig. 14", "Fig. 15", "Fig. 16"), "scene"),
    Claim(
        "photos-harder",
        "Section 4.2, Figs. 14 and 16",
        "Compared with the lines, the reward settles later and lower, and the paths are less "
        "orderly.",
        [
            make_effect_measure(
                "Last rewards on the lines, less those on photographs",
                DifferenceOfMeans("reward_last", "lines", "paper", "scene"),
                units.THREE_DECIMALS,
            ),
            Measure(
                "Extra steps to the plateau",
                DifferenceOfMeans("plateau", "paper", "lines", "scene"),
                units.INTEGER,
                holds=POSITIVE,
            ),
            Measure(
                "Straightness on the lines, less that on photographs",
                DifferenceOfMeans("straight_after", "lines", "paper", "scene"),
                units.THREE_DECIMALS,
                holds=POSITIVE,
            ),
        ],
    ),
    Claim(
        "photos-negative-peak",
        "Fig. 15, caption",
        "The early negative peak is more prominent than on the lines.",
        [
            Measure(
                "Its height on photographs, less that on the lines",
                DifferenceOfMeans("negative_peak", "paper", "lines", "scene"),
                units.TWO_DECIMALS,
                holds=POSITIVE,
            ),
            Measure(
                "First rewards below −0.8, less those on the lines",
                DifferenceOfMeans("lowest_first", "paper", "lines", "scene"),
                units.PERCENTAGE_POINTS,
                partly=POSITIVE,
            ),
        ],
    ),
    Claim(
        "photos-long-edges",
        "Section 4.2",
        "The final peak is sharper for photographs with longer edges.",
        [
            Measure(
                "Correlation over photographs",
                PearsonCorrelation("edges", "highest_last", "paper", "scene"),
                units.TWO_DECIMALS,
                holds=POSITIVE,
            )
        ],
        method="The peak is the fraction of the last rewards above 0.8. Edge length is measured "
        "as the mean orientation coherence of filter-sized patches.",
    ),
    Claim(
        "more-orientations",
        "Sections 3.3 and 4.2",
        "The algorithm scales, so more orientations give a finer table.",
        [
            Measure(
                "Mean angle of the best move to the edge, with 16 filters",
                SampleMean("degrees_off", "16 filters", "scene"),
                units.DEGREES,
                holds=Bound(high=180 / 16 / 2),
                partly=Bound(high=180 / 8),
            ),
            Measure("Rows right, with 16 filters", SampleMean("rows_right", "16 filters", "scene")),
        ],
        method="The paper goes from 4 filters to 8, and we extend that to 16. The table is finer "
        "if its error is under half their spacing. The chance level is 45°.",
    ),
]

STUDIES = [
    Study(
        "photos",
        "Natural images",
        "Eight filters, and otherwise as on the lines. The paper's photographs are not public, so "
        "sample photographs replace them. Runs on one photograph are averaged, and intervals are "
        f"over photographs. {RUN_DESCRIPTION}",
        CLAIMS,
        run_photos_study,
        estimated_seconds=25,
    )
]
