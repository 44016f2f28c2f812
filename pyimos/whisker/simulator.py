"""A simulated whisker on a microphone. It has not been validated against a real one.

The tip sticks on each grain of a surface, bends, and slips. That force, plus friction noise from
finer roughness, drives three damped resonant modes of the whisker.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.signal import iirpeak, lfilter

from pyimos.core.arrays import Float32Array, Float64Array
from pyimos.core.errors import make_unknown_name_error, validate_number
from pyimos.core.numerics import make_numpy_generator
from pyimos.core.random_streams import make_random_stream
from pyimos.whisker.recordings import RecordingsByTexture, make_recording
from pyimos.whisker.spectrogram import SAMPLE_RATE


@dataclass(frozen=True)
class Surface:
    spacing_mm: float  # the mean distance between grains
    regularity: float  # the gamma shape of that distance: 1 is Poisson, higher is more periodic
    height_sigma: float  # the standard deviation of the log grain height
    friction: float  # the amplitude of the friction noise, relative to the grains
    damping: float  # the damping ratio of the whisker while in contact


TEXTURES = {
    "sandpaper": Surface(0.4, regularity=2, height_sigma=0.5, friction=0.5, damping=0.05),
    "leather": Surface(1.2, regularity=40, height_sigma=0.2, friction=0.1, damping=0.2),
    "wool": Surface(12, regularity=4, height_sigma=0.3, friction=0.01, damping=0.35),
    "corduroy": Surface(3.5, regularity=200, height_sigma=0.1, friction=0.03, damping=0.12),
    "wood": Surface(5, regularity=1, height_sigma=0.6, friction=0.1, damping=0.06),
    "foam": Surface(0.8, regularity=1, height_sigma=0.8, friction=0.2, damping=0.3),
}
MOTIONS = {"1hz": 1, "4hz": 4, "drum": None}  # the sweep frequency in Hz

MODE_GAINS = {60: 1.0, 156: 0.8, 300: 0.6}  # by resonant frequency in Hz
STROKE_MM = 20
DRUM_MM_PER_SECOND = 120
TARGET_RMS = 0.05  # as a fraction of full scale
NOISE_TO_SIGNAL_RATIO = 0.05  # of the microphone, in amplitude
MAX_SECONDS = 3600
_TRANSIENT_SAMPLES = SAMPLE_RATE // 10


def simulate_whisker(
    texture: str, seconds: float = 10, *, motion: str = "4hz", seed: int = 0
) -> Float32Array:
    """Simulate the microphone signal of a whisker that moves over a texture.

    Parameters
    ----------
    texture : {"sandpaper", "leather", "wool", "corduroy", "wood", "foam"}
        The surface.
    seconds : float, default 10
        The duration, from 0.01 to 3,600.
    motion : {"1hz", "4hz", "drum"}, default "4hz"
        Sweep back and forth at 1 or 4 Hz, or hold the whisker against a rotating drum.
    seed : int, default 0
        Seed for the grains, the speed and the noise.

    Returns
    -------
    ndarray of shape (samples,)
        The signal at 4,000 Hz, as float32. Its RMS level is 0.05 for every texture.

    Raises
    ------
    InputError
        If `texture` or `motion` is unknown, or `seconds` is out of range.
    """
    if texture not in TEXTURES:
        raise make_unknown_name_error("texture", texture, TEXTURES)
    if motion not in MOTIONS:
        raise make_unknown_name_error("motion", motion, MOTIONS)
    sample_count = round(validate_number("seconds", seconds, 0.01, MAX_SECONDS) * SAMPLE_RATE)
    generator = make_numpy_generator(f"{texture} {motion}", seed)
    surface = TEXTURES[texture]

    nominal_speed = _compute_tip_speed(MOTIONS[motion], sample_count + _TRANSIENT_SAMPLES)
    speed = nominal_speed * generator.uniform(0.95, 1.05)
    force = _simulate_stick_slip(surface, np.cumsum(speed) / SAMPLE_RATE, generator)
    force += surface.friction * generator.standard_normal(len(force), np.float32)
    # The contact force peaks in mid-stroke, and vanishes where the sweep reverses.
    force *= np.square(speed)
    signal = lfilter(*_design_modal_filter(surface.damping), force)
    return add_noise_and_normalize(signal[_TRANSIENT_SAMPLES:].astype(np.float32), generator)


def simulate_recordings(motions: Iterable[str] = (), *, seed: int = 0) -> RecordingsByTexture:
    """Simulate four takes of each texture in each motion.

    Three quarters of the takes total 4 minutes, the duration of the paper's data.
    """
    motions = list(dict.fromkeys(motions)) or ["1hz", "4hz"]  # as in the paper
    seconds = 240 / (3 * len(TEXTURES) * len(motions))
    random = make_random_stream("takes", seed)
    return {
        texture: [
            make_recording(
                simulate_whisker(texture, seconds, motion=motion, seed=random.getrandbits(63)),
                SAMPLE_RATE,
                f"{texture}-{motion}-{take_number}",
            )
            for motion in motions
            for take_number in range(1, 5)
        ]
        for texture in TEXTURES
    }


def add_noise_and_normalize(signal: Float32Array, generator: np.random.Generator) -> Float32Array:
    """Add white microphone noise to `signal`, and scale the sum to `TARGET_RMS`."""
    noise_rms = NOISE_TO_SIGNAL_RATIO * (_compute_rms(signal) or 1)
    noisy_signal = signal + noise_rms * generator.standard_normal(len(signal), np.float32)
    return noisy_signal * np.float32(TARGET_RMS / _compute_rms(noisy_signal))


def _compute_rms(signal: Float32Array) -> float:
    return float(np.sqrt(signal @ signal / len(signal)))


@functools.lru_cache(maxsize=1)
def _compute_tip_speed(sweep_hz: int | None, sample_count: int) -> Float64Array:
    """Return the speed of the tip over the surface at each sample, in mm/s."""
    if sweep_hz is None:
        return np.full(sample_count, float(DRUM_MM_PER_SECOND))
    sample_indices = np.arange(-_TRANSIENT_SAMPLES, sample_count - _TRANSIENT_SAMPLES)
    phase = 2 * np.pi * sweep_hz * sample_indices / SAMPLE_RATE
    return np.pi * STROKE_MM * sweep_hz * np.abs(np.sin(phase))


def _simulate_stick_slip(
    surface: Surface, distance_mm: Float64Array, generator: np.random.Generator
) -> Float64Array:
    """Return the sawtooth force on a tip that sticks on each grain until it slips to the next."""
    grain_count = int(1.5 * distance_mm[-1] / surface.spacing_mm) + 30
    gaps = generator.gamma(surface.regularity, surface.spacing_mm / surface.regularity, grain_count)
    grain_positions = np.cumsum(gaps) - gaps[0] * (1 + generator.random())
    fractional_indices = np.interp(distance_mm, grain_positions, np.arange(grain_count))
    grain_indices = fractional_indices.astype(np.intp)
    heights: Float64Array = generator.lognormal(0, surface.height_sigma, grain_count)[grain_indices]
    return heights * (fractional_indices - grain_indices)


@functools.cache
def _design_modal_filter(damping: float) -> tuple[Float64Array, Float64Array]:
    """Return the numerator and denominator of the IIR filter that sums the modes."""
    numerator, denominator = np.zeros(1), np.ones(1)
    for frequency, gain in MODE_GAINS.items():
        mode_numerator, mode_denominator = iirpeak(frequency, 1 / (2 * damping), fs=SAMPLE_RATE)
        numerator = np.convolve(numerator, mode_denominator)
        numerator += gain * np.convolve(mode_numerator, denominator)
        denominator = np.convolve(denominator, mode_denominator)
    return numerator, denominator
