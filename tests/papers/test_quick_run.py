"""End-to-end tests on the files of one `pyimos reproduce --quick`."""

import functools

import numpy as np
import pandas as pd
import pytest

from pyimos.papers.catalog import PAPERS
from pyimos.papers.claims import ClaimVerdict
from pyimos.papers.evaluation import StudyOutput, evaluate_claim
from tests.support.papers import invoke_reproduce

STUDIES = [study for paper in PAPERS for study in paper.load_studies()]
CLAIMS = {claim.key: claim for study in STUDIES for claim in study.claims}


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    pytest.importorskip("skimage")
    directory = tmp_path_factory.mktemp("quick")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr("pyimos_hardware.calibration.MIN_STILL_SECONDS", 0.02)
        monkeypatch.setattr("pyimos.papers.evaluation.FIGURE_DPI", 40)
        result = invoke_reproduce("--quick", "--out", directory, "--workers", 1)
    assert result.exit_code == 0, result.output
    assert "too small for the verdicts to be trusted" in result.stdout
    assert "Synthetic lines" in result.stderr
    return directory


@functools.cache
def read_runs(directory, study_key):
    return pd.read_parquet(directory / f"runs-{study_key}.parquet")


def test_every_claim_has_verdict_and_rule_or_reason(output_directory):
    claims = pd.read_csv(output_directory / "claims.csv", index_col="claim")
    assert list(claims.index) == [claim.key for study in STUDIES for claim in study.claims]
    assert claims.index.is_unique and claims["quick"].all() and claims["error"].isna().all()
    assert (claims["rule"].notna() | claims["reason"].notna()).all()
    assert (claims["reason"].notna() == (claims["verdict"] == ClaimVerdict.UNTESTED)).all()
    whisker_claims = claims[(claims["paper"] == 2004) & claims["rule"].notna()]
    assert len(whisker_claims) > 10 and (whisker_claims["simulated"] == "whisker").all()


def test_measures_can_be_recomputed_from_saved_runs(output_directory):
    saved_estimates = pd.read_csv(output_directory / "measures.csv")[["value", "low", "high", "n"]]
    recomputed_estimates = [
        measure.compute_estimate(read_runs(output_directory, study.key))
        for study in STUDIES
        for claim in study.claims
        for measure in claim.measures
    ]
    np.testing.assert_allclose(saved_estimates, np.array(recomputed_estimates, float), atol=1e-12)
    assert read_runs(output_directory, "lines").attrs["quick"] is True


def test_quick_measurements_approximate_full_measurements(output_directory):
    line_means = read_runs(output_directory, "lines").groupby("condition").mean()
    assert line_means.loc["paper", "rms_error"] == pytest.approx(0.072, abs=0.015)
    assert line_means.loc["paper", "reward_last"] == pytest.approx(0.73, abs=0.04)
    assert abs(line_means.loc["passive", "reward_last"]) < 0.03
    sparseness = read_runs(output_directory, "code").set_index("condition")["sparseness"]
    assert sparseness["learned"] < sparseness["random weights"] - 0.1
    exact_replays = read_runs(output_directory, "printed-trace").query("matches == 13")
    assert exact_replays[["right", "ahead"]].to_numpy().tolist() == [[-5, 2]]


@pytest.mark.parametrize(
    ("study_key", "treatment", "control", "claim_keys"),
    [
        ("corridor", "imos", "random", ["corridor-hedonism", "corridor-bumps", "corridor-corner"]),
        ("open-space", "imos", "random", ["reaches-targets", "diagonal"]),
        ("variants", "turns +5", "corridor", ["spinning"]),
        ("lines", "paper", "passive", ["lines-table", "lines-reward", "lines-followed"]),
        ("photos", "paper", "passive", ["photos-table", "photos-error"]),
        ("filters", "invariance", "unlearned", ["fields-oriented"]),
        ("code", "learned", "white noise", ["variance", "sparse"]),
        ("hidden-target", "wall", "nothing", ["hidden-target"]),
    ],
)
def test_claim_does_not_hold_when_control_replaces_treatment(
    output_directory, study_key, treatment, control, claim_keys
):
    runs = read_runs(output_directory, study_key)
    relabelled_control = runs[runs["condition"] == control].assign(condition=treatment)
    runs = pd.concat([runs[runs["condition"] != treatment], relabelled_control])
    # Replicate the runs, so that the small sample alone cannot prevent the verdict HOLDS.
    replicated_runs = pd.concat([runs.assign(seed=seed) for seed in range(50)], ignore_index=True)
    for key in claim_keys:
        result = evaluate_claim(CLAIMS[key], StudyOutput(study_key, replicated_runs))
        assert result.verdict not in (ClaimVerdict.HOLDS, ClaimVerdict.ERROR), key


@pytest.mark.parametrize("width", [1200, 360])
def test_report_shows_claims_rules_and_figures(output_directory, open_page, width):
    with open_page(output_directory / "report.html", width) as page:
        assert "too small for the verdicts to be trusted" in page.inner_text(".warning")
        assert page.locator("article").count() == len(CLAIMS)
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") >= 20
        text = page.inner_text("#narrow-in-frequency")
        assert "simulated whisker only" in text and "Holds if over 71%" in text
        assert "The paper's value: 81%" in text
        assert " nan" not in page.inner_text("main")
