"""Secondary claims of the 2007 paper: transfer, step length, and the learned filters of Fig. 19."""

import itertools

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
)
from pyimos.papers.vision.common import (
    EXAMPLE_PHOTOS,
    compute_line_following_fraction,
    get_photo_names,
    score_table,
)
from pyimos.vision import plots
from pyimos.vision.edge_filters import Retina
from pyimos.vision.filter_learning import LearnedFilters, learn_filters
from pyimos.vision.gaze_moves import STEP_LENGTH
from pyimos.vision.image_gaze import PAPER_STEPS, gaze
from pyimos.vision.invariance import Invariance
from pyimos.vision.result import GazeResult
from pyimos.vision.scenes import generate_line_image, get_photo_path

STEP_LENGTHS_PIXELS = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40)
MIN_STEP_PIXELS = min(STEP_LENGTHS_PIXELS)
PAPER_STEP_PIXELS = round(STEP_LENGTH)
MAX_STEP_PIXELS = max(STEP_LENGTHS_PIXELS)


def run_transfer_study(quick: bool) -> StudyData:
    line_image = generate_line_image()
    rows = []
    examples: dict[str, GazeResult] = {}
    training_sources = [
        ("nothing", None),
        *(("a photograph", photo_name) for photo_name in get_photo_names(quick)),
        ("the lines", None),
    ]
    seeds = range(2 if quick else 10)
    for (condition, photo_name), seed in itertools.product(training_sources, seeds):
        learner = Invariance(8, rule="paper", seed=seed)
        if condition != "nothing":
            gaze(
                get_photo_path(photo_name) if photo_name else line_image, learner=learner, seed=seed
            )
        learner.freeze()
        result = gaze(line_image, 2000, learner=learner, seed=seed)
        rows.append(
            {
                "condition": condition,
                "scene": photo_name or f"{condition} {seed}",
                "seed": seed,
                "along": compute_line_following_fraction(result.trace, learner.actions),
            }
        )
        examples.setdefault(condition, result)
    caption = "The frozen gaze on the lines. The paper has no such figure."
    return StudyData(pd.DataFrame(rows), {caption: lambda: _create_transfer_figure(examples)})


def _create_transfer_figure(results_by_condition: dict[str, GazeResult]) -> Figure:
    figure, panels = plots.create_panels(len(results_by_condition))
    for axes, (condition, result) in zip(panels, results_by_condition.items(), strict=True):
        plots.draw_path(axes, result.trace, result.retina.filtered, f"Learned on {condition}")
    return figure


def run_step_length_study(quick: bool) -> StudyData:
    rows = []
    lengths = (
        (MIN_STEP_PIXELS, PAPER_STEP_PIXELS, MAX_STEP_PIXELS) if quick else STEP_LENGTHS_PIXELS
    )
    seeds = range(1 if quick else 2)
    for photo_name, length, seed in itertools.product(get_photo_names(quick), lengths, seeds):
        result = gaze(get_photo_path(photo_name), rule="paper", step_length=length, seed=seed)
        rows.append(
            {
                "condition": f"{length} px",
                "step_length": length,
                "scene": photo_name,
                "seed": seed,
                **score_table(result.table),
            }
        )
    runs = pd.DataFrame(rows)
    caption = "Each grey line is a photograph. The paper has no such figure."
    return StudyData(runs, {caption: lambda: _create_step_length_figure(runs)})


def _create_step_length_figure(runs: pd.DataFrame) -> Figure:
    figure, panels = plots.create_panels(2)
    titles = {"rows_right": "Fraction of correct rows", "rms_error": "RMS error"}
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        means = runs.pivot_table(column, "step_length", "scene")
        axes.plot(means, color="lightgrey", linewidth=1)
        axes.plot(means.mean(axis=1), marker="o")
        axes.set(title=title, xlabel="step length in pixels", ylim=(0, None))
    return figure


def run_filters_study(quick: bool) -> StudyData:
    training_steps = PAPER_STEPS // (25 if quick else 1)
    conditions = {
        "invariance": (training_steps, True),
        "hebbian": (training_steps, False),
        "unlearned": (0, True),
    }
    rows, results = [], {}
    for seed, photo_name in enumerate(get_photo_names(quick)):
        for condition, (step_count, is_gated) in conditions.items():
            retina = Retina(get_photo_path(photo_name))
            filters = learn_filters(retina, step_count, seed=seed, gated=is_gated)
            field_scores = filters.score_fields()
            rows.append(
                {
                    "condition": condition,
                    "scene": photo_name,
                    "seed": seed,
                    "coherence": field_scores["coherence"].mean(),
                    "degrees_off": field_scores["error"].mean(),
                    "covered": ((field_scores["edge"] / 22.5).round() % 8).nunique(),
                }
            )
            results[photo_name, condition] = filters
    example_photo = EXAMPLE_PHOTOS[0]
    caption = (
        f"Our Fig. 19: the fields learned on “{example_photo}”, each with its row of the table."
    )
    return StudyData(
        pd.DataFrame(rows),
        {caption: lambda: _create_fields_figure(results[example_photo, "invariance"])},
    )


def _create_fields_figure(filters: LearnedFilters) -> Figure:
    edge_angles = filters.score_fields()["edge"].sort_values()
    order = edge_angles.index.to_numpy()
    titles = [f"At {angle:.0f}°" for angle in edge_angles]
    return plots.create_arrows_figure(
        filters.fields[order], filters.learner.table[order], titles, filters.learner.doubtful[order]
    )


def _make_step_length_claim(key: str, step_pixels: int, text: str) -> Claim:
    """Return the claim that steps of `step_pixels` give fewer correct rows than the paper's."""
    paper_condition, condition = f"{PAPER_STEP_PIXELS} px", f"{step_pixels} px"
    measures = [
        Measure(
            f"Rows right at {condition}",
            SampleMean("rows_right", condition, "scene"),
            holds=Bound(high=0.5),
        ),
        make_effect_measure(
            f"Extra rows right at the paper's {paper_condition}",
            DifferenceOfMeans("rows_right", paper_condition, condition, "scene"),
        ),
    ]
    return Claim(key, "Section 4.2", text, measures)


TRANSFER_CLAIM = Claim(
    "transfer",
    "Section 4.2",
    "A table learned on a photograph follows the lines much as their own table does.",
    [
        Measure("Moves along a line", SampleMean("along", "a photograph", "scene"), holds=MAJORITY),
        Measure(
            "Less those with the lines' own table",
            DifferenceOfMeans("along", "a photograph", "the lines", "scene"),
            units.PERCENTAGE_POINTS,
            holds=Bound.from_tolerance(0.25),
        ),
        make_effect_measure(
            "Less those with an unlearned table",
            DifferenceOfMeans("along", "a photograph", "nothing", "scene"),
        ),
    ],
)
FILTER_CLAIMS = [
    Claim(
        "fields-oriented",
        "Fig. 19a",
        "Fields that are learned along with the table become oriented.",
        [
            Measure(
                "Coherence of the fields",
                SampleMean("coherence", "invariance"),
                units.TWO_DECIMALS,
                holds=Bound(low=0.5),
            ),
            make_effect_measure(
                "Its gain over unlearned fields",
                DifferenceOfMeans("coherence", "invariance", "unlearned", "scene"),
                units.TWO_DECIMALS,
            ),
            Measure(
                "Coherence by plain Hebbian learning",
                SampleMean("coherence", "hebbian"),
                units.TWO_DECIMALS,
            ),
        ],
        method="Coherence is 1 for perfect stripes, and near 0 for noise.",
    ),
    Claim(
        "fields-table",
        "Fig. 19b",
        "The table still shows its diagonal: each field's best move runs along it.",
        [
            Measure(
                "Mean angle of the best move to the field",
                SampleMean("degrees_off", "invariance"),
                units.DEGREES,
                holds=Bound(high=22.5),
                partly=Bound(high=45),
            ),
            Measure(
                "The same before learning", SampleMean("degrees_off", "unlearned"), units.DEGREES
            ),
        ],
    ),
    Claim(
        "fields-cover",
        "Fig. 19, caption",
        "The fields cover the orientations at even intervals.",
        [
            Measure(
                "Orientations covered, of 8",
                SampleMean("covered", "invariance"),
                units.TWO_DECIMALS,
                holds=Bound(low=6.5),
            ),
            Measure(
                "Less those that unlearned fields cover by chance",
                DifferenceOfMeans("covered", "invariance", "unlearned", "scene"),
                units.TWO_DECIMALS,
                partly=POSITIVE,
            ),
        ],
    ),
]

STUDIES = [
    Study(
        "transfer",
        "From photographs to lines",
        "A table with eight filters is learned by the paper's rule, frozen, and used to steer the "
        "gaze over the lines. Each photograph is one observation.",
        [TRANSFER_CLAIM],
        run_transfer_study,
        estimated_seconds=8,
    ),
    Study(
        "step-length",
        "Step length",
        "The runs on photographs again, with shorter and longer moves.",
        [
            _make_step_length_claim(
                "short-steps",
                MIN_STEP_PIXELS,
                "Very short steps teach little, as any move then pays.",
            ),
            _make_step_length_claim(
                "long-steps", MAX_STEP_PIXELS, "Steps longer than the edges teach little."
            ),
        ],
        run_step_length_study,
        estimated_seconds=12,
    ),
    Study(
        "filters",
        "Learned filters",
        "One run on each photograph. The paper calls this result preliminary and gives no rule "
        "for it. In ours, the most active field moves toward its patch in proportion to the "
        "reward, so these verdicts test our rule as much as the paper.",
        FILTER_CLAIMS,
        run_filters_study,
        estimated_seconds=40,
    ),
]
