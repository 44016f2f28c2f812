import numpy as np
import pytest

from pyimos import simulate_whisker
from pyimos.whisker.simulator import MOTIONS, TARGET_RMS, TEXTURES


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("texture", TEXTURES)
def test_simulated_signal_is_seeded_and_normalized(texture, motion):
    signal, same_seed_signal, other_seed_signal = (
        simulate_whisker(texture, 2, motion=motion, seed=seed) for seed in (0, 0, 1)
    )
    assert np.array_equal(signal, same_seed_signal)
    assert not np.allclose(signal, other_seed_signal)
    assert np.sqrt(np.mean(signal**2)) == pytest.approx(TARGET_RMS, rel=1e-4)


@pytest.mark.parametrize(("motion", "expected_hz"), [("1hz", 2), ("4hz", 8), ("drum", None)])
def test_envelope_has_two_bursts_per_sweep(motion, expected_hz):
    spectrum = np.abs(np.fft.rfft(np.abs(simulate_whisker("sandpaper", 10, motion=motion))))
    peak_index = spectrum[1:].argmax() + 1
    burst_hz = peak_index / 10 if spectrum[peak_index] > 0.2 * spectrum[0] else None
    assert burst_hz == expected_hz
