import shutil
from html import escape
from pathlib import Path

import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner

from pyimos import WhiskerCode, simulate_whisker
from pyimos.cli.main import main
from pyimos.senses.rigs import RIGS
from pyimos.whisker import whisker_code
from tests.support.paths import DATA_DIRECTORY
from tests.support.whisker import TEXTURE_LABELS, write_texture_examples

pytestmark = pytest.mark.usefixtures("home")

SANDPAPER_LABEL = TEXTURE_LABELS["sandpaper"]


def run_whisker(*arguments, exit_code=0):
    result = CliRunner().invoke(main, ["whisker", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


@pytest.fixture(scope="module")
def examples_directory(tmp_path_factory):
    return write_texture_examples(tmp_path_factory.mktemp("examples"))


def test_learn_on_simulator_writes_code_measures_and_report(tmp_path, monkeypatch):
    monkeypatch.setattr(whisker_code, "MAX_WINDOWS", 4000)
    output = run_whisker("learn", "--solver", "lbfgs", "--neurons", 8)
    output_directory = tmp_path / "runs/whisker-learn"
    measures = pd.read_csv(output_directory / "measures.csv", index_col="weights")
    assert list(measures.index) == ["learned", "random weights", "PCA", "white noise"]
    sparseness = measures["sparseness"]
    assert sparseness["learned"] < sparseness.drop("learned").min() - 0.05
    assert sparseness["white noise"] == pytest.approx(0.533, abs=0.01)
    assert measures["largest_correlation"]["learned"] < 0.5
    assert f"{sparseness['random weights'] - sparseness['learned']:.3f} sparser" in output

    neurons = pd.read_csv(output_directory / "neurons.csv").query("weights == 'learned'")
    saved_neurons = WhiskerCode.load(output_directory / "code.json").localisedness()
    assert list(saved_neurons["kind"]) == list(neurons["kind"]) and len(saved_neurons) == 8
    html = (output_directory / "report.html").read_text(encoding="utf-8")
    assert html.count("<img") == 5 and "recordings outside the training set" in html
    assert "already contains" in run_whisker("learn", "--out", output_directory, exit_code=1)


def test_learn_rejects_test_recordings_in_training_set(examples_directory):
    test_directory = examples_directory / "leather"
    output = run_whisker("learn", examples_directory, "--test", test_directory, exit_code=1)
    assert "both the training set and the test set" in output


def test_classify_saves_reusable_classifier(examples_directory):
    soundfile.write("new.wav", simulate_whisker("leather", 2, seed=9) / 20, 4000)
    output = run_whisker("classify", examples_directory, "new.wav", "--out", "out")
    assert "100.0% of 9 held-out" in output
    assert list(pd.read_csv("out/predictions.csv")["predicted"]) == ["leather"]
    assert "'=wool" in set(pd.read_csv("out/validation.csv")["texture"])
    shutil.copytree(examples_directory / SANDPAPER_LABEL, "takes")  # a path without spaces
    output = run_whisker("classify", "out/classifier.json", "takes")
    assert [line.split()[1] for line in output.splitlines()[2:]] == [SANDPAPER_LABEL] * 3


def test_classify_report_escapes_misclassified_names(examples_directory, tmp_path):
    shutil.copytree(examples_directory, "mixed")
    soundfile.write(f"mixed/{SANDPAPER_LABEL}/d.wav", simulate_whisker("wool", seed=9), 4000)
    run_whisker("classify", "mixed", "--out", "out")
    html = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert escape(str(Path(SANDPAPER_LABEL, "d.wav"))) in html and "<b>" not in html


def test_classify_report_lists_skipped_files(examples_directory, tmp_path):
    shutil.copytree(examples_directory, "set")
    (tmp_path / "set/leather/blank.wav").touch()
    assert "blank.wav is empty" in run_whisker("classify", "set", "--out", "out")
    assert "blank.wav is empty" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_simulate_output_is_valid_classify_input():
    run_whisker("simulate", "drum", "--motion", "drum")
    assert "of 24 held-out" in run_whisker("classify", "drum")
    assert "not empty" in run_whisker("simulate", "drum", exit_code=1)


def add_unlabelled_file():
    shutil.copy("set/leather/a.wav", "set")


def add_texture_with_one_short_recording():
    shutil.copytree("set/leather", "set/oak", ignore=shutil.ignore_patterns("*.wav"))


def remove_all_but_first_texture():
    for label in list(TEXTURE_LABELS.values())[1:]:
        shutil.rmtree(f"set/{label}")


@pytest.mark.parametrize(
    ("modify_layout", "message"),
    [
        (add_unlabelled_file, "a.wav belongs to no texture"),
        (add_texture_with_one_short_recording, "b.flac is the only recording of oak"),
        (remove_all_but_first_texture, "only one texture"),
    ],
)
def test_classify_rejects_invalid_layout(examples_directory, tmp_path, modify_layout, message):
    shutil.copytree(examples_directory, "set")
    modify_layout()
    assert message in run_whisker("classify", "set", exit_code=1)
    assert not list(tmp_path.glob("runs/*"))


def test_kind_option_selects_registered_rig(monkeypatch):
    class WoolRig:
        rate = 4000

        def listen(self, seconds):
            yield simulate_whisker("wool", seconds, seed=5)

        def close(self):
            pass

    monkeypatch.setitem(RIGS._registered, "custom", WoolRig)
    classifier_path = DATA_DIRECTORY / "format_1" / "classifier.json"
    output = run_whisker("classify", classifier_path, "--live", "--seconds", 2, "--kind", "custom")
    assert output.count("wool") == 2


def test_classify_tables_requires_rate_and_stores_columns(tmp_path):
    for texture in ("wool", "wood"):
        (tmp_path / "set" / texture).mkdir(parents=True)
        for seed in range(2):
            signal = simulate_whisker(texture, 1, seed=seed)
            table = pd.DataFrame({"x": signal, "other": signal[::-1]})
            table.to_csv(f"set/{texture}/{seed}.csv", index=False)
    assert "0.csv has no sample rate" in run_whisker("classify", "set", exit_code=1)
    output = run_whisker("classify", "set", "--rate", 4000, "--columns", "x", "--out", "out")
    assert "100.0% of 4 held-out" in output and "1 channel at 4,000 Hz (x)" in output
    output = run_whisker("classify", "out/classifier.json", "set/wood/0.csv", "--rate", 4000)
    assert output.split()[-2] == "wood"
