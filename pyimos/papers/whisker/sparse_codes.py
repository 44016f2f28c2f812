"""Sections 3.2 to 3.4 of the 2004 paper: the sparse code and its receptive fields."""

import pandas as pd

from pyimos.experiments.whisker_learning import (
    LEARNED_CONDITION,
    MAX_CORRELATION,
    MIN_GAIN,
    NOISE_CONDITION,
    PAPER_KIND_COUNTS,
    PAPER_MEASURES,
    RANDOM_CONDITION,
    study_code,
)
from pyimos.papers import units
from pyimos.papers.claims import (
    MAJORITY,
    POSITIVE,
    Bound,
    Claim,
    Measure,
    Study,
    StudyData,
)
from pyimos.papers.estimates import (
    DifferenceOfMeans,
    SampleMean,
)
from pyimos.papers.whisker.common import QUICK_HOP, build_code_row, get_seeds, score_coder
from pyimos.whisker import figures
from pyimos.whisker.whisker_code import PRINCIPAL_COMPONENT_COUNT, WhiskerCode, gather_windows

DEFAULT_SOLVER_CONDITION = "pyimos's solver"
PAPER_NEURON_COUNT = 32
FRACTION_TOLERANCE = 0.1  # by which a fraction of fields may be below the paper's


def run_code_study(quick: bool) -> StudyData:
    rows, example = [], None
    for seed in get_seeds(quick):
        result = study_code(code=WhiskerCode.paper(seed=seed))
        example = example or result
        seed_rows = [
            build_code_row(str(condition), seed, dict(result.measures.loc[condition]), neurons)
            for condition, neurons in result.neurons.groupby("weights", sort=False)
        ]
        training_windows = gather_windows(result.training, result.code.hop)
        activity = training_windows @ result.code.coder_.components_.T
        seed_rows[0]["deviation"] = activity.std(axis=0).mean()  # the row of the learned weights
        rows += seed_rows
        default_code = WhiskerCode(hop=QUICK_HOP if quick else None, seed=seed).fit(result.training)
        test_windows = gather_windows(result.held_out, default_code.hop)
        rows.append(score_coder(DEFAULT_SOLVER_CONDITION, seed, default_code.coder_, test_windows))
    assert example is not None
    return StudyData(
        pd.DataFrame(rows),
        {
            "Our Fig. 5: the first principal components with seed 0, and their fractions of the "
            "variance.": lambda: figures.create_components_figure(example.code),
            "Our Fig. 6: all the fields of that code, by kind. Red is positive.": lambda: (
                figures.create_fields_figure(example.code)
            ),
            "Our Fig. 7: the widths of those fields, and of the controls'. The dotted lines are "
            "the paper's limits.": lambda: figures.create_localisedness_figure(example.neurons),
        },
    )


def _make_control_measures(column: str) -> list[Measure]:
    labels = {
        RANDOM_CONDITION: "With random weights",
        NOISE_CONDITION: "Learned from white noise",
        DEFAULT_SOLVER_CONDITION: "Learned by pyimos's own solver",
    }
    return [Measure(label, SampleMean(column, condition)) for condition, label in labels.items()]


def _make_field_fraction_measures(
    label: str, column: str, paper_fraction: float, paper_value: str
) -> list[Measure]:
    """Return the rule that the fraction in `column` is near `paper_fraction`, and its controls."""
    measure = Measure(
        label,
        SampleMean(column, LEARNED_CONDITION),
        holds=Bound(low=round(paper_fraction - FRACTION_TOLERANCE, 2)),
        partly=MAJORITY,
        paper_value=paper_value,
    )
    return [measure, *_make_control_measures(column)]


CLAIMS = [
    Claim(
        "variance",
        "Section 3.2, Fig. 5",
        f"The first {PRINCIPAL_COMPONENT_COUNT} principal components hold nearly all the variance.",
        [
            Measure(
                "Their share of the variance",
                SampleMean("variance", LEARNED_CONDITION),
                units.PERCENT_ONE_DECIMAL,
                holds=Bound(low=PAPER_MEASURES["variance"]),
                partly=Bound(low=0.9),
                paper_value=f"over {PAPER_MEASURES['variance']:.0%}",
            ),
            Measure(
                "The same for white noise",
                SampleMean("variance", NOISE_CONDITION),
                units.PERCENT_ONE_DECIMAL,
            ),
        ],
    ),
    Claim(
        "sparse",
        "Section 3.3",
        "Minimising the loss makes the neurons' activity sparse.",
        [
            Measure(
                "Gain in sparseness over random weights",
                DifferenceOfMeans("sparseness", RANDOM_CONDITION, LEARNED_CONDITION, "seed"),
                units.THREE_DECIMALS,
                holds=Bound(low=MIN_GAIN),
                partly=POSITIVE,
            ),
            Measure(
                "Sparseness", SampleMean("sparseness", LEARNED_CONDITION), units.THREE_DECIMALS
            ),
            Measure(
                "That of a code for white noise",
                SampleMean("sparseness", NOISE_CONDITION),
                units.THREE_DECIMALS,
            ),
            Measure(
                "That by pyimos's own solver",
                SampleMean("sparseness", DEFAULT_SOLVER_CONDITION),
                units.THREE_DECIMALS,
            ),
        ],
        method="Sparseness is the mean of ln(1 + a²) for standardised activity a, on signals that "
        "were held out. Lower is sparser.",
    ),
    Claim(
        "decorrelated",
        "Section 3.3",
        "The loss's other terms give the neurons unit variance and no covariance.",
        [
            Measure(
                "Largest correlation of two neurons, on held-out signals",
                SampleMean("largest_correlation", LEARNED_CONDITION),
                units.TWO_DECIMALS,
                holds=Bound(high=MAX_CORRELATION),
                partly=Bound(high=MAX_CORRELATION),
            ),
            Measure(
                "Mean standard deviation, on the signals learned from",
                SampleMean("deviation", LEARNED_CONDITION),
                units.TWO_DECIMALS,
                holds=Bound.from_tolerance(0.1, center=1),
            ),
            Measure(
                "Largest correlation by pyimos's own solver",
                SampleMean("largest_correlation", DEFAULT_SOLVER_CONDITION),
                units.TWO_DECIMALS,
            ),
        ],
        method="A correlation near 1 means that two neurons are the same. The printed formula is "
        "hard to read in our copy; we take its last term to sum the squared covariances of "
        "different neurons.",
    ),
    Claim(
        "single-peaks",
        "Section 3.4, Fig. 6A and B",
        "Most fields are one positive or negative spot.",
        _make_field_fraction_measures(
            "Fields of kinds A and B",
            "single_peak",
            sum(PAPER_KIND_COUNTS.values()) / PAPER_NEURON_COUNT,
            f"{sum(PAPER_KIND_COUNTS.values())} of {PAPER_NEURON_COUNT}",
        ),
        method="The paper classifies fields by visual inspection. We count the lobes over time at "
        "a field's strongest frequency. Kinds A and B have one lobe, and are under an octave wide.",
    ),
    Claim(
        "changes",
        "Section 3.4, Fig. 6C and D",
        "Fields are often tuned to changes or modulations over time.",
        [
            Measure(
                "Fields with several lobes",
                SampleMean("changing", LEARNED_CONDITION),
                holds=Bound(low=0.1),
                partly=POSITIVE,
            ),
            *_make_control_measures("changing"),
        ],
        method="If the controls have as many, this is weak evidence of learning.",
    ),
    Claim(
        "narrow-in-time",
        "Section 3.4, Fig. 7",
        "Nearly all fields are narrower than 80 ms.",
        _make_field_fraction_measures(
            "Fields under 80 ms",
            "under_80_ms",
            PAPER_MEASURES["under_80_ms"],
            f"over {PAPER_MEASURES['under_80_ms']:.0%}",
        ),
        method="The width is the full width at half maximum of a field's main energy peak.",
    ),
    Claim(
        "narrow-in-frequency",
        "Section 3.4, Fig. 7",
        "Most fields are narrower than an octave.",
        _make_field_fraction_measures(
            "Fields under an octave",
            "under_1_octave",
            PAPER_MEASURES["under_1_octave"],
            f"{PAPER_MEASURES['under_1_octave']:.0%}",
        ),
    ),
    Claim(
        "sparseness-localises",
        "Sections 3.4 and 4",
        "The pressure to be sparse gives fields that are localised in both time and frequency.",
        [
            Measure(
                "Fields within both limits",
                SampleMean("localised", LEARNED_CONDITION),
                holds=MAJORITY,
                partly=MAJORITY,
            ),
            Measure(
                "Their lead over random weights",
                DifferenceOfMeans("localised", LEARNED_CONDITION, RANDOM_CONDITION, "seed"),
                units.PERCENTAGE_POINTS,
                holds=POSITIVE,
            ),
            *_make_control_measures("localised"),
        ],
        method="The paper's widths are those of the main peak, which is narrow in a noisy field "
        "too. If untrained fields are within its limits, the limits do not show that "
        "sparseness is the cause.",
    ),
]

STUDIES = [
    Study(
        "code",
        "The sparse code",
        f"The paper's {PAPER_NEURON_COUNT} neurons, loss and windows, on four simulated minutes "
        "of whisking. Each seed has independent signals, and is one observation. The controls are "
        "random weights on the same components, and a code learned from white noise. pyimos's "
        "default solver keeps neurons uncorrelated and uses more windows. A fraction of fields "
        f"may be up to {100 * FRACTION_TOLERANCE:.0f} percentage points below the paper's.",
        CLAIMS,
        run_code_study,
        simulated_device="whisker",
        estimated_seconds=16,
    ),
]
