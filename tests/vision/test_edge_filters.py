"""The difference of Gaussians and the Gabor responses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import convolve

from pyimos import InputError, Retina
from pyimos.vision.edge_filters import Filters
from pyimos.vision.images import read_grayscale
from tests.support.vision import generate_stripes, generate_texture

GRAY = generate_texture()[:90, :120]


def test_difference_of_gaussians_matches_equations():
    y, x = np.indices((15, 15)) - 7
    narrow, wide = (np.exp(-(x**2 + y**2) / width**2) for width in (1.875, 3.75))
    expected = convolve(GRAY, narrow / narrow.sum() - wide / wide.sum())
    expected -= expected.mean()
    assert Retina(GRAY).filtered == pytest.approx(expected / np.abs(expected).max(), abs=1e-6)


@settings(max_examples=20)
@given(st.integers(1, 400), st.sampled_from([3, 15, 255]))
def test_filtering_in_strips_matches_filtering_whole_image(height, size):
    gray, filters = np.random.default_rng(0).random((height, 9)), Filters(dog_size=size)
    assert filters.apply_dog_in_place(gray.copy()) == pytest.approx(
        filters.apply_dog(gray), abs=1e-12
    )


@given(st.integers(2, 19), st.integers(2, 34), st.floats(-300, 300), st.floats(-300, 300))
def test_responses_match_direct_sums_with_wraparound(orientations, radius, x, y):
    retina = Retina(GRAY, orientations, filter_size=2 * radius + 1)
    offsets = np.arange(-radius, radius + 1)
    rows, columns = (
        (int(coordinate % side + 0.5) + offsets) % side for coordinate, side in ((y, 90), (x, 120))
    )
    patch = retina.filtered[::-1][np.ix_(rows, columns)]
    expected = (retina.filters.gabors * patch).sum(axis=(1, 2))
    assert retina.responses(x, y) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("state", range(8))
def test_filter_responds_most_to_edges_at_its_angle(state):
    retina = Retina(generate_stripes(state * 22.5))
    energy = sum(retina.responses(100 + k, 100 - 2 * k) ** 2 for k in range(12))
    assert energy.argmax() == state


def test_window_responses_match_retina_responses():
    retina = Retina(GRAY)
    responses = (
        retina.filters.compute_center_responses(read_grayscale(GRAY)[20:65, 30:75])
        / retina.contrast
    )
    assert responses == pytest.approx(retina.responses(52, 89 - 42), abs=1e-3)


@pytest.mark.parametrize("options", [{"filter_size": 30}, {"dog_size": 1}, {"orientations": 65}])
def test_invalid_filter_option_raises_input_error(options):
    with pytest.raises(InputError, match="must be"):
        Retina(GRAY, **options)
