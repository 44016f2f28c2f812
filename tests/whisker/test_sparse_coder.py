import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from pyimos import InputError, SparseCoder
from pyimos.whisker.sparse_coder import compute_sparseness


def make_laplace_mixture(source_count=32, sample_count=40_000, feature_count=32, seed=0):
    generator = np.random.default_rng(seed)
    sources = generator.laplace(size=(sample_count, source_count))
    return sources, sources @ generator.standard_normal((source_count, feature_count)) + 5


def count_recovered_sources(sources, activity):
    """Count the sources whose absolute correlation with some neuron exceeds 0.98."""
    source_count = sources.shape[1]
    correlations = np.corrcoef(sources.T, activity.T)[:source_count, source_count:]
    return np.sum(np.abs(correlations).max(axis=1) > 0.98)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([SparseCoder(), SparseCoder(solver="lbfgs")])
def test_estimator_passes_scikit_learn_checks(estimator, check):
    assert check(estimator) is None  # a check raises on failure


@pytest.mark.parametrize(("solver", "seed"), [("fixed-point", 0), ("fixed-point", 1), ("lbfgs", 2)])
def test_fit_recovers_all_sources(solver, seed):
    sources, mixture = make_laplace_mixture(seed=seed)
    activity = SparseCoder(solver=solver, seed=seed).fit_transform(mixture)
    assert count_recovered_sources(sources, activity) == 32


def test_paper_decorrelation_yields_duplicate_neurons():
    sources, mixture = make_laplace_mixture()
    activity = SparseCoder(solver="lbfgs", decorrelation=1).fit_transform(mixture)
    assert count_recovered_sources(sources, activity) < 32


def test_fit_recovers_sparse_sources_among_stronger_gaussian_sources():
    generator = np.random.default_rng(0)
    sparse_sources = generator.laplace(size=(20_000, 4))
    sources = np.c_[sparse_sources, 10 * generator.standard_normal((20_000, 12))]
    activity = SparseCoder(4).fit_transform(sources @ generator.standard_normal((16, 16)))
    assert count_recovered_sources(sparse_sources, activity) == 4


def test_activity_is_linear_uncorrelated_and_sorted_by_sparseness():
    _, mixture = make_laplace_mixture(8, 5000, 20)
    coder = SparseCoder(6).fit(mixture)
    activity = coder.transform(mixture)
    np.testing.assert_allclose(activity, (mixture - coder.mean_) @ coder.components_.T)
    np.testing.assert_allclose(np.cov(activity.T, bias=True), np.eye(6), atol=1e-5)
    assert (np.diff(compute_sparseness(activity)) > -1e-6).all()
    assert not np.allclose(SparseCoder(6, seed=1).fit(mixture).components_, coder.components_)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_neuron_count_is_capped_at_data_rank(dtype):
    sources, mixture = make_laplace_mixture(5, 5000, 40)
    with pytest.warns(UserWarning, match="only 5 principal components"):
        activity = SparseCoder().fit_transform(mixture.astype(dtype))
    assert activity.shape[1] == count_recovered_sources(sources, activity) == 5


def test_principal_components_of_wide_data_match_pca():
    _, mixture = make_laplace_mixture(4, 60, 20_000)
    coder, reference = SparseCoder(4, tol=1).fit(mixture), PCA(4, random_state=0).fit(mixture)
    assert coder.explained_variance_ratio_ == pytest.approx(reference.explained_variance_ratio_)
    assert abs(coder.principal_axes_ @ reference.components_.T) == pytest.approx(
        np.eye(4), abs=1e-6
    )


def test_fit_warns_without_convergence():
    with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
        SparseCoder(max_iter=1).fit(make_laplace_mixture(sample_count=2000)[1])


def test_sparseness_of_gaussian_matches_reference_value():
    gaussian = np.random.default_rng(0).normal(3, 7, (200_000, 1))
    assert compute_sparseness(gaussian) == pytest.approx(0.533, abs=0.002)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"solver": "lbgfs"}, "'lbfgs'"), ({"neurons": 0}, "neurons"), ({}, "nothing to learn")],
)
def test_fit_rejects_invalid_options_and_constant_data(options, message):
    with pytest.raises(InputError, match=message):
        SparseCoder(**options).fit(np.full((50, 3), 0.1))
