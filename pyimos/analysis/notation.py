"""The two trace notations of Georgeon and Sakellariou (2012)."""

from typing import Any

import pandas as pd

from pyimos.analysis.decisions import extract_decisions
from pyimos.analysis.lives import select_life
from pyimos.traces.notation import format_interaction, format_label


def step_notation(
    trace: pd.DataFrame, start: int | None = None, stop: int | None = None, *, life: Any = None
) -> str:
    """Format steps as in Fig. 4 of Georgeon and Sakellariou (2012): ``84(v*|o) 85[>]``.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    start, stop : int, optional
        The first and last step numbers, inclusive. By default the whole life.
    life : hashable, optional
        A value of the column `life`. By default the first life.

    Returns
    -------
    str
        Each step's number, action and eye signals, in square brackets if the step met a wall.
    """
    segment = select_life(trace, life).select_steps(start, stop)
    texts = [format_interaction(*interaction) for interaction in segment.encoder.interactions]
    return " ".join(
        f"{step}{texts[code]}"
        for step, code in zip(segment.steps, segment.interactions, strict=True)
    )


def cycle_notation(
    trace: pd.DataFrame,
    start: int | None = None,
    stop: int | None = None,
    *,
    life: Any = None,
    outcomes: bool = False,
) -> str:
    """Format decisions as in Fig. 3 of Georgeon and Sakellariou (2012): ``61/ 62(//) 63>!``.

    Parameters
    ----------
    trace : pandas.DataFrame
        A trace of one or more lives.
    start, stop : int, optional
        The first and last step numbers, inclusive. Every decision that overlaps them is included.
        By default the whole life.
    life : hashable, optional
        A value of the column `life`. By default the first life.
    outcomes : bool, default False
        Whether to include the outcomes, which the paper omits.

    Returns
    -------
    str
        Each decision's cycle number and actions, in parentheses for a composite. ``!`` marks a
        decision that was not enacted as intended.
    """
    encoded_life = select_life(trace, life)
    tokens = []
    for decision in extract_decisions(trace, encoded_life, encoded_life.select_steps(start, stop)):
        if outcomes:
            text = " ".join(format_label(*interaction) for interaction in decision.enacted)
        else:
            text = "".join(action for action, _ in decision.enacted)
        if len(decision.intention) > 1 or len(decision.enacted) > 1:
            text = f"({text})"
        tokens.append(f"{decision.cycle_number}{text}{'!' if decision.has_failed else ''}")
    return " ".join(tokens)
