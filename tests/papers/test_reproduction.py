import os

import pytest

from pyimos import InputError, reproduce
from tests.support.papers import make_coin_study, patch_studies


def test_worker_exit_gives_error_verdicts(monkeypatch):
    studies = [make_coin_study(key, lambda quick: os._exit(1)) for key in ("first", "second")]
    patch_studies(monkeypatch, *studies)
    result = reproduce(2012, workers=2)
    assert result.claims["verdict"].tolist() == ["error", "error"] and len(result.faults) == 2


def test_replacing_earlier_run_requires_overwrite(monkeypatch, tmp_path):
    patch_studies(monkeypatch, make_coin_study("valid"))
    monkeypatch.chdir(tmp_path)
    result = reproduce(iter(["imos"]), out="results", workers=1)
    assert result.page.exists() and result.runs["valid"]["heads"].all()
    with pytest.raises(InputError, match="earlier run"):
        reproduce("imos", out="results", workers=1)
    with pytest.raises(InputError, match="earlier run"):
        result.save("results")
    assert reproduce("imos", out="results", overwrite=True, workers=1).page == result.page


@pytest.mark.parametrize(("parameter", "value"), [("workers", 0), ("quick", "no")])
def test_invalid_argument_error_names_parameter(parameter, value):
    with pytest.raises(InputError, match=f"^{parameter} must be"):
        reproduce("imos", **{parameter: value})
