"""Measuring and classifying receptive fields, which are arrays of shape (frequency, time)."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from pyimos.core.arrays import Float32Array
from pyimos.whisker.spectrogram import COLUMN_MS, PAPER_BAND, Band

if TYPE_CHECKING:
    import pandas as pd

# The paper classifies the fields of its Fig. 6 visually. These rules follow its description.
FIELD_KINDS = {
    "A": "one positive peak",
    "B": "one negative peak",
    "C": "a change over time",
    "D": "a modulation over time",
    "E": "one peak, an octave or wider",
}


def measure_localisedness(fields: Float32Array, band: Band = PAPER_BAND) -> "pd.DataFrame":
    """Return a row per field: the widths and frequency of its main energy peak, and its kind."""
    import pandas as pd

    rows = []
    for field in fields:
        energy = np.square(field, dtype=np.float64)
        spectrum = energy.mean(axis=1)
        width_octaves = _measure_peak_width(spectrum) / band.bins_per_octave
        rows.append(
            {
                "time_ms": _measure_peak_width(energy.mean(axis=0)) * COLUMN_MS,
                "octaves": width_octaves,
                "peak_hz": band.frequencies_hz[spectrum.argmax()],
                "kind": _classify_field(field[spectrum.argmax()], width_octaves),
            }
        )
    return pd.DataFrame(rows).rename_axis("neuron")


def _measure_peak_width(energy: Float32Array) -> int:
    """Return the full width at half maximum of the highest peak, in bins."""
    peak_index = energy.argmax()
    low_indices = np.flatnonzero(energy < energy[peak_index] / 2)
    right_edge = low_indices[low_indices > peak_index].min(initial=len(energy))
    left_edge = low_indices[low_indices < peak_index].max(initial=-1)
    return int(right_edge - left_edge - 1)


def _classify_field(temporal_profile: Float32Array, width_octaves: float) -> str:
    """Return a key of `FIELD_KINDS`, from the lobes of the field at its peak frequency."""
    magnitudes = np.abs(temporal_profile)
    signs = np.sign(temporal_profile) * (magnitudes >= magnitudes.max() / 2)
    lobe_signs = [sign for sign, _ in itertools.groupby(signs) if sign]
    if len(lobe_signs) > 1:
        return "C" if sorted(lobe_signs) == [-1, 1] else "D"
    if width_octaves >= 1:
        return "E"
    return "A" if lobe_signs == [1] else "B"
