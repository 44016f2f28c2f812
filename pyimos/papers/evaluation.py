"""Running a study and evaluating its claims. An error in one part does not affect the others."""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup

from pyimos.core.errors import format_exception
from pyimos.core.numerics import limit_to_one_thread
from pyimos.papers.catalog import Paper
from pyimos.papers.claims import Claim, ClaimVerdict, FigureFactory, Study
from pyimos.papers.estimates import Estimate
from pyimos.plotting.style import use_plot_style
from pyimos.reports.page import render_figure

FIGURE_DPI = 120
PHOTO_THRESHOLD_PIXELS = 100  # a figure with an image larger than this is encoded as JPEG


class RenderedFigure(NamedTuple):
    """A figure as an inline `image`, a trace as `text`, or the `error` that prevented either."""

    caption: str
    image: Markup | None = None
    text: str = ""
    error: str | None = None


@dataclass
class StudyOutput:
    """The value that a worker process returns for a study."""

    study_key: str
    runs: pd.DataFrame | None = None
    figures: list[RenderedFigure] = field(default_factory=list)
    error: str | None = None
    seconds: float = 0


class ClaimResult(NamedTuple):
    claim: Claim
    verdict: ClaimVerdict
    estimates: list[Estimate]
    error: str | None = None

    @property
    def summary(self) -> str:
        """The measure that decided the verdict, with its rule, or "" if nothing was measured."""
        if not self.estimates:
            return ""
        index = self.claim.find_deciding_index(self.verdict, self.estimates)
        measure, estimate = self.claim.measures[index], self.estimates[index]
        unit = measure.unit
        text = f"{measure.label}: {unit.format_quantity(estimate.value)}"
        if estimate.low < estimate.high:
            low, high = map(unit.format_magnitude, (estimate.low, estimate.high))
            text += f" ({low} to {high})"
        return f"{text}; holds if {measure.holds.format_range(unit)}" if measure.holds else text

    @property
    def untested_reason(self) -> str:
        """The reason for the verdict UNTESTED, or "" for any other verdict."""
        if self.verdict != ClaimVerdict.UNTESTED:
            return ""
        bounds = self.claim.get_bounds(ClaimVerdict.UNTESTED).items()
        if any(bound.contains_interval(self.estimates[index]) for index, bound in bounds):
            return "Most lives leave a trace that cannot tell either way."
        return self.claim.untestable_reason or "The sample is too small to decide."


class StudyResult(NamedTuple):
    paper: Paper
    study: Study
    output: StudyOutput
    claim_results: list[ClaimResult]


def run_study(study: Study, quick: bool) -> StudyOutput:
    """Run `study` and render its figures. Exceptions are recorded in the output, not raised."""
    output = StudyOutput(study.key)
    start_time = time.perf_counter()
    if study.run:
        try:
            with limit_to_one_thread():
                data = study.run(quick)
        except Exception as error:
            output.error = format_exception(error)
        else:
            output.runs = data.runs
            output.figures = [
                _render_captioned_figure(caption, factory)
                for caption, factory in data.figure_factories.items()
            ]
    output.seconds = time.perf_counter() - start_time
    return output


def evaluate_claim(claim: Claim, output: StudyOutput) -> ClaimResult:
    """Compute the estimates and verdict of `claim`. An exception gives the verdict ERROR."""
    if not claim.measures:
        return ClaimResult(claim, claim.decide_verdict([]), [])
    if output.runs is None:
        return ClaimResult(claim, ClaimVerdict.ERROR, [], output.error)
    try:
        estimates = [measure.compute_estimate(output.runs) for measure in claim.measures]
    except Exception as error:
        return ClaimResult(claim, ClaimVerdict.ERROR, [], format_exception(error))
    return ClaimResult(claim, claim.decide_verdict(estimates), estimates)


def _render_captioned_figure(caption: str, factory: FigureFactory) -> RenderedFigure:
    try:
        with use_plot_style():
            figure = factory()
        if isinstance(figure, str):
            return RenderedFigure(caption, text=figure)
        images = [image for axes in figure.axes for image in axes.images]
        has_photo = any(min(image.get_size()) > PHOTO_THRESHOLD_PIXELS for image in images)
        image_format = "jpeg" if has_photo else "png"
        return RenderedFigure(
            caption, render_figure(figure, caption, dpi=FIGURE_DPI, format=image_format)
        )
    except Exception as error:
        return RenderedFigure(caption, error=format_exception(error))
