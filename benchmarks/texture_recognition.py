"""Error rates of the texture classifier and of the usual baseline, on the same splits.

python benchmarks/texture_recognition.py DIRECTORY [SET]...

DIRECTORY holds clones of the repositories that the manual lists.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import texture_sets
from pyimos import TextureClassifier

DRAW_COUNT = 20


def measure_classifier_error(clips, rate, splits):
    mistakes = []
    for training, test in splits:
        examples = {}
        for index in training:
            examples.setdefault(clips[index].texture, []).append(clips[index].samples)
        classifier = TextureClassifier().fit(examples, rate)
        predictions = classifier.predict([clips[index].samples for index in test], rate)
        mistakes.extend(predictions["predicted"] != [clips[index].texture for index in test])
    return 100 * np.mean(mistakes)


def measure_baseline_error(clips, splits, setting):
    features = texture_sets.compute_baseline_features(clips, *setting)
    textures = np.array([clip.texture for clip in clips])
    mistakes = []
    for training, test in splits:
        model = texture_sets.make_baseline().fit(features[training], textures[training])
        mistakes.extend(model.predict(features[test]) != textures[test])
    return 100 * np.mean(mistakes)


def compare_on_set(clips, rate):
    row = {}
    for protocol, splits in {
        "five folds": texture_sets.make_folds(clips),
        "two examples": texture_sets.draw_two_examples(clips, DRAW_COUNT),
    }.items():
        start_time = time.process_time()
        row[protocol, "pyimos"] = measure_classifier_error(clips, rate, splits)
        middle_time = time.process_time()
        settings = texture_sets.list_baseline_settings(rate)
        errors = [measure_baseline_error(clips, splits, setting) for setting in settings]
        row[protocol, "best baseline"], row[protocol, "mean baseline"] = (
            min(errors),
            np.mean(errors),
        )
        row[protocol, "pyimos CPU s"] = middle_time - start_time
        row[protocol, "baseline CPU s"] = (time.process_time() - middle_time) / len(settings)
    return row


def main(directory, names):
    rows = {}
    for name in names or texture_sets.READERS:
        clips, rate = texture_sets.READERS[name](directory)
        if not clips:
            sys.exit(f"{directory} has no clone with the set {name}.")
        rows[f"{name} ({len(clips)})"] = compare_on_set(clips, rate)
    table = pd.DataFrame(rows)
    print(f"Errors in percent\n{table.assign(mean=table.mean(axis=1)).round(1).to_string()}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        print("Skipped: pass a directory with clones of the public sets.")
    else:
        main(Path(sys.argv[1]), sys.argv[2:])
