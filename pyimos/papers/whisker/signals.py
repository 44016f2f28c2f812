"""The whisker signals of the 2004 paper: Figs. 3 and 4, and texture classification."""

import numpy as np
import pandas as pd

from pyimos.core.numerics import make_numpy_generator
from pyimos.papers import units
from pyimos.papers.claims import (
    Bound,
    Claim,
    Measure,
    Study,
    StudyData,
    make_effect_measure,
)
from pyimos.papers.estimates import (
    DifferenceOfMeans,
    DifferenceOfProportions,
    SampleMean,
    SampleProportion,
)
from pyimos.whisker.classification import study_textures
from pyimos.whisker.figures import create_confusion_figure, create_signals_figure
from pyimos.whisker.recordings import Recording
from pyimos.whisker.simulator import MOTIONS, TEXTURES, simulate_recordings
from pyimos.whisker.spectrogram import COLUMN_MS, SAMPLE_RATE, iterate_spectrogram_columns

LAG_COLUMNS = 1000 // COLUMN_MS  # 1 s, an integer number of sweeps at both 1 Hz and 4 Hz


def run_signals_study(quick: bool) -> StudyData:
    rows, examples = [], []
    for motion in MOTIONS:
        for texture, recordings in simulate_recordings([motion]).items():
            for recording in recordings[:1] if quick else recordings:
                rows.append(
                    {"condition": motion, "texture": texture, **_measure_periodicity(recording)}
                )
            if texture == "sandpaper":
                examples.append(recordings[0])
    caption = (
        "Our Figs. 3 and 4: one second of signal and its spectrogram, whisking over sandpaper at "
        "1 Hz and 4 Hz, and held against a rotating drum."
    )
    return StudyData(pd.DataFrame(rows), {caption: lambda: create_signals_figure(examples)})


def _measure_periodicity(recording: Recording) -> dict[str, float]:
    """Return the envelope's dominant frequency, and the autocorrelation at LAG_COLUMNS."""
    blocks = recording.iterate_blocks()
    spectra = np.concatenate(list(iterate_spectrogram_columns(blocks, SAMPLE_RATE)))
    # Subtract the mean spectrum, so that only a repeating temporal pattern is correlated.
    spectra = spectra - spectra.mean(axis=0)
    envelope_spectrum = np.abs(np.fft.rfft(spectra.sum(axis=1)))
    later_spectra, earlier_spectra = spectra[LAG_COLUMNS:], spectra[:-LAG_COLUMNS]
    return {
        "peaks": np.fft.rfftfreq(len(spectra), COLUMN_MS / 1000)[envelope_spectrum.argmax()],
        "likeness": np.corrcoef(later_spectra.ravel(), earlier_spectra.ravel())[0, 1],
    }


def run_textures_study(quick: bool) -> StudyData:
    groups = simulate_recordings()
    if quick:
        groups = {
            texture: [recording.slice_seconds(0, 1.5) for recording in group[::3]]
            for texture, group in groups.items()
        }
    recordings = [recording for group in groups.values() for recording in group]
    order = make_numpy_generator("shuffled textures", 0).permutation(len(recordings))
    shuffled_groups = {
        texture: [recordings[index] for index in indices]
        for texture, indices in zip(groups, np.array_split(order, len(groups)), strict=True)
    }
    results = {
        "spectrum": study_textures(groups, features="spectrum"),
        "code": study_textures(groups, features="code"),
        "shuffled": study_textures(shuffled_groups, features="spectrum"),
    }
    runs = pd.concat(
        [result.predictions.assign(condition=condition) for condition, result in results.items()],
        ignore_index=True,
    )
    caption = "Takes classified by the sparse code's activity. The paper has no such figure."
    return StudyData(
        runs, {caption: lambda: create_confusion_figure(results["code"].compute_confusion_matrix())}
    )


def _make_accuracy_measures(condition: str) -> list[Measure]:
    expression = "texture == predicted"
    return [
        Measure(
            "Takes named rightly", SampleProportion(expression, condition), holds=Bound(low=0.8)
        ),
        make_effect_measure(
            "Their lead over spectra with shuffled names",
            DifferenceOfProportions(expression, condition, "shuffled"),
        ),
    ]


STUDIES = [
    Study(
        "signals",
        "The whisker's signal",
        "The paper's recordings are not public. Ours come from a simulated hair with three damped "
        f"modes, whose tip sticks and slips over {len(TEXTURES)} textures. It has not been checked "
        "against a real whisker, so no verdict on this paper says how a real one behaves.",
        [
            Claim(
                "eight-peaks",
                "Section 2.2, Fig. 3",
                "Whisking four times a second gives eight peaks a second, while a drum gives a "
                "steady signal.",
                [
                    Measure(
                        "Peaks a second",
                        SampleMean("peaks", "4hz", "texture"),
                        units.TWO_DECIMALS,
                        paper_value="8",
                    )
                ],
                untestable_reason="The simulator was built to do this, so that it does so is "
                "no test.",
            ),
            Claim(
                "conserved-response",
                "Section 3.1, Fig. 4",
                "The pattern in frequency and time is largely the same from whisk to whisk.",
                [
                    *(
                        Measure(
                            f"Correlation, at {motion[0]} Hz",
                            SampleMean("likeness", motion, "texture"),
                            units.TWO_DECIMALS,
                            holds=Bound(low=0.5),
                        )
                        for motion in ("1hz", "4hz")
                    ),
                    make_effect_measure(
                        "Its lead at 4 Hz over the drum",
                        DifferenceOfMeans("likeness", "4hz", "drum", "texture"),
                        units.TWO_DECIMALS,
                    ),
                ],
                method="Each spectrogram, minus its mean spectrum, is correlated with itself at a "
                "lag of one second. Each texture is one observation.",
            ),
        ],
        run_signals_study,
        simulated_device="whisker",
        estimated_seconds=2,
    ),
    Study(
        "textures",
        "Texture classification",
        "Linear discriminant analysis classifies the texture of held-out takes. The simulated "
        "textures are equally loud, but may be more separable than real ones.",
        [
            Claim(
                "textures-by-spectrum",
                "Sections 1 and 3.1",
                "A whisker's power spectrum tells textures apart.",
                _make_accuracy_measures("spectrum"),
            ),
            Claim(
                "textures-by-code",
                "Sections 3.4 and 5",
                "The activity of a few learned neurons could tell them apart too.",
                _make_accuracy_measures("code"),
                method="The paper leaves this to future work.",
            ),
        ],
        run_textures_study,
        simulated_device="whisker",
        estimated_seconds=10,
    ),
]
