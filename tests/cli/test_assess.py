"""`pyimos assess`."""

import re

import pyimos
from tests.support.report_inputs import invoke_cli, read_lead


def test_page_has_verdicts_of_assess_and_can_be_rewritten(tmp_path):
    options = ["--steps", 600, "--seeds", 6, "--set", "noise=0.05"]
    result = invoke_cli("assess", "small-loop", *options, "--out", tmp_path)
    verdicts = pyimos.assess("small-loop", steps=600, seeds=6, noise=0.05)["met"]
    expected = verdicts.map({True: "met", False: "not met"}).fillna("inconclusive").tolist()
    assert verdicts[["a.1", "b.3", "b.5"]].notna().all()
    assert re.findall(r"[ab]\.\d \D+? +(not met|met|inconclusive)", result.stdout) == expected
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'class="badge \w+">([^<]*)', html) == expected
    assert "last third of the first phase" in read_lead(tmp_path / "report.html")

    invoke_cli("report", tmp_path)
    assert (tmp_path / "report-2.html").read_text(encoding="utf-8") == html


def test_change_decides_readaptation_in_world_without_map(tmp_path):
    arguments = ["assess", "alternate", "--steps", 200, "--seeds", 1]
    assert re.search(
        r"b\.3 .* inconclusive", invoke_cli(*arguments, "--out", tmp_path / "a").stdout
    )
    action, outcome, _ = pyimos.run("alternate", steps=1).attrs["interactions"][0]
    result = invoke_cli(*arguments, "--change", f"{action}{outcome}=-9", "--out", tmp_path / "b")
    assert re.search(r"b\.3 .* met", result.stdout)


def test_invalid_option_writes_nothing(tmp_path):
    result = invoke_cli("assess", "corridor", "--seeds", 0, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "seeds" in result.stderr
    assert not list(tmp_path.glob("out/[!.]*"))
