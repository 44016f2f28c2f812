"""The three papers, and the aliases that select them."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pyimos.core.errors import InputError, PyimosError, format_value, make_unknown_name_error

if TYPE_CHECKING:
    from pyimos.papers.claims import Study

PaperNames = str | int | Iterable[str | int] | None


@dataclass(frozen=True)
class Paper:
    year: int
    authors: str
    title: str
    aliases: tuple[str, ...]  # in lower case
    study_modules: tuple[str, ...]  # relative to this package; each defines a list STUDIES
    needs_photos: bool = False

    @property
    def citation(self) -> str:
        return f"{self.authors} ({self.year})"

    def load_studies(self) -> list[Study]:
        return [
            study
            for module_name in self.study_modules
            for study in pkgutil.resolve_name(f"{__package__}.{module_name}:STUDIES")
        ]


PAPERS = (
    Paper(
        year=2012,
        authors="Georgeon and Sakellariou",
        title="Designing environment-agnostic agents",
        aliases=(
            "2012",
            "georgeon",
            "sakellariou",
            "imos",
            "ernest",
            "environment-agnostic agents",
        ),
        study_modules=(
            "imos.corridor",
            "imos.variants",
            "imos.open_space",
            "imos.single_trials",
            "imos.model_variations",
        ),
    ),
    Paper(
        year=2007,
        authors="Choe, Yang and Eng",
        title="Autonomous learning of the semantics of internal sensory states based on motor "
        "exploration",
        aliases=(
            "2007",
            "choe",
            "yang",
            "eng",
            "gaze",
            "invariance",
            "vision",
            "sensory invariance",
        ),
        study_modules=(
            "vision.synthetic_lines",
            "vision.natural_images",
            "vision.variants",
            "vision.camera",
        ),
        needs_photos=True,
    ),
    Paper(
        year=2004,
        authors="Hafner, Fend, König and Körding",
        title="Predicting properties of the rat somatosensory system by sparse coding",
        aliases=(
            "2004",
            "hafner",
            "fend",
            "könig",
            "konig",
            "körding",
            "kording",
            "whisker",
            "whiskers",
            "touch",
            "sparse coding",
        ),
        study_modules=("whisker.signals", "whisker.sparse_codes", "whisker.input_variants"),
    ),
)
ALL_PAPERS_ALIAS = "all"


def find_papers(names: PaperNames = None) -> list[Paper]:
    """Return the papers that `names` selects, in the order of `PAPERS`. None selects all.

    A name is an alias or a citation, in any letter case.
    """
    if names is None:
        return list(PAPERS)
    name_list = (
        list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    )
    if not name_list:
        raise InputError(
            f"paper must contain a year, an author or a topic, not {format_value(names)}."
        )
    selected_papers = {paper for name in name_list for paper in _resolve_name(str(name))}
    return [paper for paper in PAPERS if paper in selected_papers]


def require_extras(papers: Iterable[Paper]) -> None:
    """Raise PyimosError if one of `papers` needs an optional dependency that is not installed."""
    for paper in papers:
        if paper.needs_photos and find_spec("skimage") is None:
            years = " and ".join(str(other.year) for other in PAPERS if not other.needs_photos)
            raise PyimosError(
                f"The {paper.year} paper needs the photographs of scikit-image. Run: pip install "
                f'"pyimos[papers]" (in a clone, ".[papers]"). The {years} papers need no extra.'
            )


def _resolve_name(name: str) -> list[Paper]:
    matches = [
        paper
        for paper in PAPERS
        if name.lower() in (*paper.aliases, paper.citation.lower(), ALL_PAPERS_ALIAS)
    ]
    if not matches:
        aliases = [alias for paper in PAPERS for alias in paper.aliases]
        raise make_unknown_name_error("paper", name, [*aliases, ALL_PAPERS_ALIAS])
    return matches
