"""The 2004 paper's sparse code with other inputs, and its claims that need hardware or animals."""

import itertools

import pandas as pd

from pyimos.experiments.whisker_learning import LEARNED_CONDITION, MIN_GAIN, split_recordings
from pyimos.papers import units
from pyimos.papers.claims import (
    POSITIVE,
    Bound,
    Claim,
    Measure,
    Study,
    StudyData,
)
from pyimos.papers.estimates import (
    DifferenceOfMeans,
)
from pyimos.papers.whisker.common import QUICK_HOP, get_seeds, score_coder
from pyimos.whisker.recordings import Recording, make_recording
from pyimos.whisker.simulator import simulate_recordings, simulate_whisker
from pyimos.whisker.sparse_coder import SparseCoder
from pyimos.whisker.spectrogram import PAPER_HOP, SAMPLE_RATE
from pyimos.whisker.whisker_code import PRINCIPAL_COMPONENT_COUNT, WhiskerCode, gather_windows

DRUM_CONDITION = "drum"
ALL_TEXTURES_CONDITION = "all textures on the drum"
COMPONENT_COUNTS = (50, 200)  # compared with the paper's COMPONENTS


def run_inputs_study(quick: bool) -> StudyData:
    rows = []
    for seed in get_seeds(quick):
        paper_code = WhiskerCode.paper(seed=seed)
        for input_name, (recordings, component_count) in _simulate_inputs(seed).items():
            training_recordings, test_recordings = split_recordings(recordings)
            training_windows = gather_windows(
                training_recordings, QUICK_HOP if quick else PAPER_HOP
            )
            test_windows = gather_windows(test_recordings, QUICK_HOP if quick else None)
            solvers = {input_name: paper_code.solver}
            if input_name in (LEARNED_CONDITION, DRUM_CONDITION):
                solvers[f"{input_name}, uncorrelated"] = "fixed-point"
            for condition, solver in solvers.items():
                coder = SparseCoder(
                    paper_code.neurons,
                    solver=solver,
                    principal_components=component_count,
                    decorrelation=paper_code.decorrelation,
                    seed=seed,
                )
                rows.append(score_coder(condition, seed, coder.fit(training_windows), test_windows))
    return StudyData(pd.DataFrame(rows))


def _simulate_inputs(seed: int) -> dict[str, tuple[list[Recording], int]]:
    """Return the recordings and the number of principal components of each input, by name."""
    whisking_recordings = list(itertools.chain(*simulate_recordings(seed=seed).values()))
    drum_recordings = list(itertools.chain(*simulate_recordings(["drum"], seed=seed).values()))
    total_seconds = sum(recording.seconds for recording in whisking_recordings)
    sandpaper_signal = simulate_whisker("sandpaper", total_seconds, motion="drum", seed=seed)
    return {
        LEARNED_CONDITION: (whisking_recordings, PRINCIPAL_COMPONENT_COUNT),
        **{f"{count} components": (whisking_recordings, count) for count in COMPONENT_COUNTS},
        DRUM_CONDITION: (
            [make_recording(sandpaper_signal, SAMPLE_RATE, "drum")],
            PRINCIPAL_COMPONENT_COUNT,
        ),
        ALL_TEXTURES_CONDITION: (drum_recordings, PRINCIPAL_COMPONENT_COUNT),
    }


CLAIMS = [
    Claim(
        "components",
        "Section 3.2",
        "The principal components only compress: their number hardly affects the result.",
        [
            measure
            for count in COMPONENT_COUNTS
            for measure in (
                Measure(
                    f"Change in sparseness with {count} components",
                    DifferenceOfMeans(
                        "sparseness", f"{count} components", LEARNED_CONDITION, "seed"
                    ),
                    units.THREE_DECIMALS,
                    holds=Bound.from_tolerance(MIN_GAIN),
                    partly=Bound.from_tolerance(MIN_GAIN),
                ),
                Measure(
                    f"Change in fields within both limits with {count}",
                    DifferenceOfMeans(
                        "localised", f"{count} components", LEARNED_CONDITION, "seed"
                    ),
                    units.PERCENTAGE_POINTS,
                    holds=Bound.from_tolerance(0.15),
                ),
            )
        ],
        method=f"Each is compared with the paper's {PRINCIPAL_COMPONENT_COUNT}, "
        "on the same signals.",
    ),
    Claim(
        "whisking-beats-drum",
        "Section 3.4",
        "Active whisking gives more localised fields than a turning drum of sandpaper does.",
        [
            Measure(
                "Extra width on the drum, in ms",
                DifferenceOfMeans("time_ms", DRUM_CONDITION, LEARNED_CONDITION, "seed"),
                units.INTEGER,
                holds=POSITIVE,
            ),
            Measure(
                "Extra width on the drum, in octaves",
                DifferenceOfMeans("octaves", DRUM_CONDITION, LEARNED_CONDITION, "seed"),
                units.TWO_DECIMALS,
                holds=POSITIVE,
            ),
            Measure(
                "Whisking's lead in fields within both limits",
                DifferenceOfMeans("localised", LEARNED_CONDITION, DRUM_CONDITION, "seed"),
                units.PERCENTAGE_POINTS,
                partly=POSITIVE,
            ),
            Measure(
                "The same with every texture on the drum",
                DifferenceOfMeans("localised", LEARNED_CONDITION, ALL_TEXTURES_CONDITION, "seed"),
                units.PERCENTAGE_POINTS,
            ),
            Measure(
                "The same for sandpaper, with neurons kept uncorrelated",
                DifferenceOfMeans(
                    "localised",
                    f"{LEARNED_CONDITION}, uncorrelated",
                    f"{DRUM_CONDITION}, uncorrelated",
                    "seed",
                ),
                units.PERCENTAGE_POINTS,
            ),
        ],
        method="The drum recordings have the same total duration as the whisking recordings.",
    ),
]

STUDIES = [
    Study(
        "inputs",
        "Other inputs to the code",
        "The same code, with a different component count or motion.",
        CLAIMS,
        run_inputs_study,
        simulated_device="whisker",
        estimated_seconds=18,
    ),
    Study(
        "whisker-beyond",
        "Beyond these experiments",
        "Other statements of the 2004 paper.",
        [
            Claim(
                "real-whisker",
                "Section 2, Figs. 1 and 2",
                "A rat's whisker glued to a microphone picks up fast, faint vibrations, and does "
                "so better than wire, plastic or human hair.",
                untestable_reason="It needs the physical rig. With one, run pyimos whisker record "
                "and pyimos whisker learn.",
            ),
            Claim(
                "barrel-cortex",
                "Sections 3.4 and 4",
                "Neurons of the rat's cortex will prove to be tuned to both energy and frequency.",
                untestable_reason="It needs recordings from whisking rats.",
            ),
        ],
    ),
]
