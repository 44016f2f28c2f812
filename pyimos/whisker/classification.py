"""Cross-validation of the texture classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import betaincinv

from pyimos.whisker.examples import Examples, load_examples
from pyimos.whisker.folds import PIECE_SUFFIX
from pyimos.whisker.simulator import simulate_recordings
from pyimos.whisker.texture_classifier import TextureClassifier

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TextureStudy:
    """A classifier fitted to all training recordings, and predictions for held-out recordings.

    Attributes
    ----------
    predictions : pandas.DataFrame
        The result of `TextureClassifier.validate`.
    segmented_textures : list of str
        The textures with a single recording, which was split for cross-validation.
    has_test_set : bool
        Whether the predictions are for the user's test directory, and not cross-validated.
    """

    classifier: TextureClassifier
    predictions: pd.DataFrame
    is_simulated: bool
    segmented_textures: list[str]
    has_test_set: bool

    @property
    def misclassified(self) -> pd.DataFrame:
        return self.predictions[self.predictions["texture"] != self.predictions["predicted"]]

    @property
    def accuracy(self) -> float:
        return 1 - len(self.misclassified) / len(self.predictions)

    @property
    def copy_count(self) -> int:
        return int((self.predictions["copy_of"] != "").sum())

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """The 95% Clopper-Pearson interval of `accuracy`. Copies add no evidence."""
        count = len(self.predictions) - self.copy_count
        correct, incorrect = self.accuracy * count, (1 - self.accuracy) * count
        return (
            float(betaincinv(correct, incorrect + 1, 0.025)) if correct else 0.0,
            float(betaincinv(correct + 1, incorrect, 0.975)) if incorrect else 1.0,
        )

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the textures' accuracies."""
        is_correct = self.predictions["texture"] == self.predictions["predicted"]
        return float(is_correct.groupby(self.predictions["texture"]).mean().mean())

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of always predicting the most frequent texture."""
        return float(self.predictions["texture"].value_counts(normalize=True).max())

    def compute_confusion_matrix(self) -> pd.DataFrame:
        """Count the recordings by true texture (rows) and predicted texture (columns)."""
        counts = pd.crosstab(self.predictions["texture"], self.predictions["predicted"])
        textures = counts.index.union(counts.columns)
        return counts.reindex(
            index=textures.rename("texture"), columns=textures.rename("predicted"), fill_value=0
        )

    def create_figures(self) -> dict[str, "Figure"]:
        from pyimos.whisker.figures import create_confusion_figure

        return {"confusion": create_confusion_figure(self.compute_confusion_matrix())}


def study_textures(
    examples: Examples | None = None,
    rate: float | None = None,
    *,
    features: str = "bands",
    columns: Sequence[str] = (),
    seed: int = 0,
) -> TextureStudy:
    """Validate a classifier, then fit it. If `examples` is None, use the simulator."""
    classifier = TextureClassifier(features, columns=columns, seed=seed)
    example_set = load_examples(
        simulate_recordings(seed=seed) if examples is None else examples,
        rate,
        classifier.read_options,
    )
    predictions = classifier.validate(example_set)
    is_piece = predictions["recording"].str.endswith(PIECE_SUFFIX.format(1))
    segmented_textures = set(predictions["texture"][is_piece])
    return TextureStudy(
        classifier.fit(example_set),
        predictions,
        is_simulated=examples is None,
        segmented_textures=[name for name in example_set.training if name in segmented_textures],
        has_test_set=bool(example_set.test),
    )
