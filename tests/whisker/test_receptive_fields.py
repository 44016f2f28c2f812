import numpy as np
import pytest

from pyimos.whisker.receptive_fields import measure_localisedness


@pytest.mark.parametrize(
    ("temporal_profile", "bin_count", "time_ms", "kind"),
    [
        ([0.6, 0.8, 1, 0.8], 3, 30, "A"),
        ([-1, -1], 6, 20, "B"),
        ([1, 1, 0, -0.9], 2, 20, "C"),
        ([1, 0, -0.9, 0, 0.9], 2, 10, "D"),
        ([1] * 25, 7, 250, "E"),
    ],
)
def test_localisedness_reports_widths_peak_and_kind(temporal_profile, bin_count, time_ms, kind):
    field = np.zeros((64, 25))
    field[42 : 42 + bin_count, : len(temporal_profile)] = temporal_profile
    assert measure_localisedness([field]).iloc[0].tolist() == [time_ms, bin_count / 7, 64, kind]
