"""The 2007 paper's camera experiment, and its conjectures about other senses and brains."""

import itertools
from contextlib import closing

import pandas as pd
from matplotlib.figure import Figure

from pyimos.core.registry import Registry
from pyimos.papers import units
from pyimos.papers.claims import MAJORITY, POSITIVE, Bound, Claim, Measure, Study, StudyData
from pyimos.papers.estimates import SampleMean, SampleProportion
from pyimos.senses.eye import open_eye
from pyimos.vision import plots
from pyimos.vision.camera_gaze import build_eye_trace, iterate_eye_steps
from pyimos.vision.edge_filters import Filters, Retina
from pyimos.vision.gaze_moves import STEP_LENGTH, compute_move_vectors
from pyimos.vision.invariance import Invariance
from pyimos.vision.scenes import get_photo_path
from pyimos.vision.scores import score_rows


def run_camera_study(quick: bool) -> StudyData:
    """Return a row per state. The rig runs in real time, so the learning rule is `channel`."""
    learner, filters = Invariance(8, geometry=quick), Filters()
    move_vectors = compute_move_vectors(learner.actions, STEP_LENGTH)
    training_steps, test_steps = (20, 10) if quick else (1500, 400)
    create_rig = Registry("simulator", "pyimos.simulators", {}).get_factory("camera")
    with (
        create_rig(get_photo_path("flower"), fps=200, latency=0.005, speed=2000) as rig,
        closing(open_eye(rig.address, window=filters.window, mount="rig", travel=(18, 13))) as eye,
    ):
        scene = Retina(eye.frame)

        def record_trace(step_count: int) -> pd.DataFrame:
            rows = iterate_eye_steps(eye, learner, filters, move_vectors)
            trace = build_eye_trace(list(itertools.islice(rows, step_count)))
            return trace.assign(x=trace["x"] + scene.width // 2, y=trace["y"] + scene.height // 2)

        # The rule `channel` moves at random until the learner is frozen.
        training_trace = record_trace(training_steps)
        learner.freeze()
        test_trace = record_trace(test_steps)

    def create_camera_figure() -> Figure:
        figure, panels = plots.create_panels(3)
        plots.draw_table(panels[0], learner.table, "Learned")
        plots.draw_path(panels[1], training_trace.head(test_steps), scene.filtered, "Before")
        plots.draw_path(panels[2], test_trace, scene.filtered, "After")
        return figure

    runs = score_rows(learner, learner.doubtful).assign(
        condition="camera",
        reward_before=training_trace.groupby("state")["reward"].mean(),
        reward_after=test_trace.groupby("state")["reward"].mean(),
    )
    caption = "Our Fig. 18: the table, and the gaze over the camera's first frame."
    return StudyData(runs.reset_index(), {caption: create_camera_figure})


STUDIES = [
    Study(
        "camera",
        "A pan and tilt camera",
        "One run of pyimos's camera code, on a simulated mount that streams its view of a "
        "photograph on this computer. It runs in real time, too slowly for the paper's rule, so it "
        "uses pyimos's faster rule. Intervals are over the table's rows, and the values can differ "
        "slightly between runs.",
        [
            Claim(
                "camera-table",
                "Section 4.3, Fig. 18a",
                "Through a pan and tilt camera, the table comes close to the ideal.",
                [
                    Measure(
                        "Rows right",
                        SampleProportion("right", "camera"),
                        holds=MAJORITY,
                        partly=Bound(low=1 / 8),
                    )
                ],
                method="The chance level is one row in eight.",
            ),
            Claim(
                "camera-gaze",
                "Section 4.3, Fig. 18b and c",
                "The camera's moves go from a random walk to ones that suit the state.",
                [
                    Measure(
                        "Reward of the learned gaze, less that of the random one",
                        SampleMean("reward_after - reward_before", "camera"),
                        units.TWO_DECIMALS,
                        holds=POSITIVE,
                    )
                ],
            ),
        ],
        run_camera_study,
        simulated_device="camera",
        estimated_seconds=45,
    ),
    Study(
        "gaze-beyond",
        "Beyond these experiments",
        "Other statements of the 2007 paper. Its Figs. 1 to 3 are diagrams of the argument.",
        [
            Claim(
                "real-camera",
                "Sections 4.3 and 4.4, Fig. 17",
                "The algorithm works on real hardware, and so could serve a humanoid robot.",
                untestable_reason="This command drives no physical camera. With one, run pyimos "
                "gaze --camera.",
            ),
            Claim(
                "other-senses",
                "Sections 2 and 5.2",
                "The approach should extend to touch and to patterns over time, but not to smell, "
                "taste, colour or the retina's own cells.",
                untestable_reason="These are conjectures. The paper names no sensors or actions "
                "with which to try them.",
            ),
            Claim(
                "mirror-neurons",
                "Section 5.2",
                "Mirror neurons get their property after birth, through invariance.",
                untestable_reason="It needs recordings from young animals.",
            ),
            Claim(
                "sensory-substitution",
                "Section 5.2",
                "People learn a substitute sense better if their actions can hold its signal "
                "steady.",
                untestable_reason="It needs experiments with people.",
            ),
        ],
    ),
]
