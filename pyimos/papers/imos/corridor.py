"""Section 4.1 of the 2012 paper: the corridor of Fig. 3."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pyimos.analysis.notation import cycle_notation
from pyimos.experiments.life import run
from pyimos.papers.claims import MAJORITY, POSITIVE, Claim, Measure, Study, StudyData
from pyimos.papers.estimates import SampleProportion
from pyimos.papers.imos.common import (
    LATE_STEPS,
    LIFE_DESCRIPTION,
    LIFE_STEPS,
    SATISFACTION_GAIN_MEASURE,
    assess_lives,
    concatenate_conditions,
    get_life_count,
    make_criterion_claim,
    make_majority_measures,
    make_random_control_measure,
)
from pyimos.plotting.trace_plots import plot_curve, plot_trail
from pyimos.vision.plots import create_panels

NOISE_PROBABILITY = 0.05
CORNER_HABITS = (r"/t -t \f vt >t", r"\t -t /f ^t >t")  # the paper's, and its mirror image
TOUCH_GUIDED_TURNS = (r"\f vt >t", "/f ^t >t")
MIN_OCCURRENCES = 5
PAPER_DECISION_COUNT = 120


def run_corridor_study(quick: bool) -> StudyData:
    life_count = get_life_count(quick)
    conditions: dict[str, tuple[str, int, dict[str, Any]]] = {
        "imos": ("imos", life_count, {}),
        "random": ("random", life_count, {}),
        "reactive": ("reactive", life_count // 2, {}),
        "noisy": ("imos", life_count // 2, {"noise": NOISE_PROBABILITY}),
    }
    runs_by_condition, curve_traces = {}, []
    for condition, (learner, count, options) in conditions.items():
        trace, rows = assess_lives("corridor", learner, count, readaptation=True, **options)
        habits = {
            life: detect_habits(life_trace)
            for life, life_trace in trace.groupby("life", observed=True)
        }
        runs_by_condition[condition] = rows.join(pd.DataFrame.from_dict(habits, orient="index"))
        if not options:
            curve_traces.append(trace[trace["step"] <= 1000].assign(learner=condition))
    example_trace = run("corridor")
    figure_caption = (
        "Our Fig. 3: the corridor, with the last steps of the life with seed 0; and satisfaction "
        "by step, with a band that contains the middle 80% of lives."
    )
    trace_caption = (
        f"The first {PAPER_DECISION_COUNT} decisions of that life, in the paper's notation: "
        "> move, ^ v turn, / - \\ touch, ( ) a composite, ! not as intended."
    )
    return StudyData(
        concatenate_conditions(runs_by_condition),
        {
            figure_caption: lambda: _create_corridor_figure(example_trace, pd.concat(curve_traces)),
            trace_caption: lambda: cycle_notation(
                example_trace[example_trace["cycle"] <= PAPER_DECISION_COUNT]
            ),
        },
    )


def detect_habits(trace: pd.DataFrame) -> dict[str, Any]:
    """Return the counts and flags of the paper's habits in the `trace` of one life."""
    labels = (trace["action"].astype(str) + trace["outcome"].astype(str)).tolist()
    full_text, late_text = " ".join(labels), " ".join(labels[-LATE_STEPS:])
    move_count, bump_count = late_text.count(">t"), late_text.count(">f")
    attempt_count = move_count + bump_count
    # A corner is a pair of successive moves whose headings differ by a right angle.
    late_trace = trace.tail(LATE_STEPS)
    is_move = (late_trace["action"] == ">") & (late_trace["outcome"] == "t")
    corner_count = int((np.diff(late_trace["heading"][is_move]) % 180 == 90).sum())
    guided_turn_count = sum(map(late_text.count, TOUCH_GUIDED_TURNS))
    return {
        "satisfaction": late_trace["proclivity"].mean(),
        "moves": move_count,
        "bumps": bump_count,
        "avoids_bumps": move_count >= MIN_OCCURRENCES and bump_count < attempt_count / 4,
        "touches_ahead": late_text.count("-f >") >= max(MIN_OCCURRENCES, attempt_count / 2)
        and late_text.count("-t >") < late_text.count("-t") / 10,
        "corners": corner_count,
        "corner_habit": sum(map(late_text.count, CORNER_HABITS)) >= MIN_OCCURRENCES,
        "corner_habit_once": any(habit in full_text for habit in CORNER_HABITS),
        "feels_corners": corner_count >= MIN_OCCURRENCES and guided_turn_count >= corner_count / 2,
    }


def _create_corridor_figure(example_trace: pd.DataFrame, curve_trace: pd.DataFrame) -> Figure:
    figure, (trail_axes, curve_axes) = create_panels(2, height=3.4)
    plot_trail(example_trace, ax=trail_axes)
    plot_curve(curve_trace, by="learner", ax=curve_axes)
    curve_axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


def _make_noise_measure(column: str) -> Measure:
    label = f"IMOS lives that do so with {NOISE_PROBABILITY:.0%} of outcomes flipped"
    return Measure(label, SampleProportion(column, "noisy"))


CLAIMS = [
    make_criterion_claim(
        "corridor-hedonism",
        "Section 4.1, criterion a.1",
        "The agent learns to enact interactions of higher value.",
        "a.1",
        "A life meets a.1 if satisfaction is significantly higher in its second half than in its "
        "initial steps.",
        [SATISFACTION_GAIN_MEASURE],
    ),
    Claim(
        "corridor-bumps",
        "Section 4.1",
        "It learns to avoid bumping into walls.",
        make_majority_measures("IMOS lives that avoid bumps", "avoids_bumps"),
        method="A life avoids bumps if it still moves in its late steps, and under a quarter of "
        "its late attempts to move hit a wall.",
    ),
    make_criterion_claim(
        "corridor-temperance",
        "Section 4.1, criterion a.2",
        "It shows temperance: it turns and touches so that later moves are safe.",
        "a.2",
        "A life meets a.2 if one of its habits forgoes the action with the highest immediate "
        "proclivity, and has a higher return over the following steps.",
        [_make_noise_measure("a2")],
    ),
    make_criterion_claim(
        "corridor-categorization",
        "Section 4.1, criterion b.1",
        "It tells situations apart, and acts accordingly.",
        "b.1",
        "A life meets b.1 if an outcome determines its next action. A life that soon converges to "
        "a fixed cycle cannot show that, unless noise breaks the cycle.",
        [_make_noise_measure("b1")],
    ),
    make_criterion_claim(
        "corridor-disambiguation",
        "Section 4.1, criterion b.2",
        "It tells apart situations that give the same last outcome.",
        "b.2",
        "A life meets b.2 if an outcome from several steps earlier determines an action, and that "
        "increases the return.",
        [_make_noise_measure("b2")],
    ),
    make_criterion_claim(
        "corridor-perception",
        "Section 4.1, criterion b.4",
        "It perceives actively, using cheap interactions to choose costly ones.",
        "b.4",
        "A life meets b.4 if the outcome of an action that is never rewarded determines a later "
        "action, and that increases the return.",
        [_make_noise_measure("b4")],
    ),
    Claim(
        "corridor-touch-ahead",
        "Section 4.1",
        "It takes up the habit of touching ahead before it moves, and does not move into a wall "
        "that it has felt.",
        [
            *make_majority_measures("IMOS lives with the habit", "touches_ahead"),
            _make_noise_measure("touches_ahead"),
        ],
        method="At least half of the late attempts to move follow a touch of a free cell ahead, "
        "and under a tenth of the touches of a wall ahead are followed by an attempt to move.",
    ),
    Claim(
        "corridor-corner",
        "Fig. 3, steps 116 to 120",
        "It learns to deal with a corner: touch the wall on the left, the wall ahead and the gap "
        "on the right, then turn right and move.",
        [
            Measure(
                "IMOS lives with that habit",
                SampleProportion("corner_habit", "imos"),
                holds=MAJORITY,
            ),
            Measure("Random lives with it", SampleProportion("corner_habit", "random")),
            Measure(
                "IMOS lives that ever enact the sequence",
                SampleProportion("corner_habit_once", "imos"),
            ),
            Measure(
                "IMOS lives that feel their way round", SampleProportion("feels_corners", "imos")
            ),
            make_random_control_measure("feels_corners", partly=POSITIVE),
        ],
        method="A life has the habit if its late steps contain those five steps or their mirror "
        f"image at least {MIN_OCCURRENCES} times. In the weaker form, a life “feels its way "
        "round”: it touches the gap, turns to it and moves, at half or more of its late corners.",
    ),
    Claim(
        "corridor-readaptation",
        "Section 6, with criterion b.3 of Section 3.2",
        "The agents meet the developmental principles, of which one is to readapt without "
        "forgetting.",
        make_majority_measures("IMOS lives that meet b.3", "b3"),
        method=f"The paper shows no experiment on this principle. After its {LIFE_STEPS:,} steps, "
        "each life here continues in another maze. It meets b.3 if, on returning to its start "
        "position, it performs significantly better than in its initial steps.",
    ),
]

STUDIES = [
    Study(
        "corridor",
        "The corridor",
        f"The maze and the proclivities of Fig. 3. {LIFE_DESCRIPTION} The paper shows one life and "
        "does not say how typical it is, so a claim holds here if it is true of most lives, and "
        "partly if it is true more often than with random actions. The reactive learner chooses "
        "the action that has been most rewarding after the last interaction. The criteria are "
        "those of pyimos.criteria.",
        CLAIMS,
        run_corridor_study,
        estimated_seconds=30,
    )
]
