"""`pyimos.gaze` on images, and its result."""

import os
import subprocess
import sys

import numpy as np
import pytest

import pyimos
from pyimos import InputError, Invariance, Retina
from pyimos.vision.gaze_loop import compute_noise_matrix
from pyimos.vision.scenes import PHOTOS, generate_line_image
from tests.support.vision import (
    generate_stripes,
    generate_texture,
    get_photo_path_or_skip,
    write_png,
)

TEXTURE = generate_texture()


@pytest.mark.parametrize("rule", ["channel", "paper", "paper-soft", "delta"])
def test_best_move_is_along_stripes_of_known_angle(rule):
    for state in range(8):
        degrees = state * 22.5
        result = pyimos.gaze(
            generate_stripes(degrees, 400), 4000 if rule == "channel" else 30_000, rule=rule
        )
        assert result.final.visits.argmax() == state
        best_action = result.table[state].argmax()
        # The trace coordinates must also agree with the image.
        trace = result.trace
        move = trace[["x", "y"]].diff().shift(-1)[trace["action"] == best_action].median()
        assert np.hypot(*move) == pytest.approx(7)
        assert np.sin(np.arctan2(move["y"], move["x"]) - np.radians(degrees)) == pytest.approx(
            0, abs=1e-9
        )


@pytest.mark.parametrize("options", [{}, {"geometry": True}, {"rule": "paper"}, {"rule": "delta"}])
def test_compiled_loop_matches_single_steps(options):
    result = pyimos.gaze(TEXTURE, 300, seed=4, **options)
    retina, learner = Retina(TEXTURE), Invariance(8, seed=4, **options)
    for row in result.trace.itertuples():
        process_response = learner.step if row.Index else learner.start
        assert process_response(retina.responses(row.x, row.y)) == row.action
        assert learner.active == row.state
        assert not row.Index or learner.reward == result.trace["reward"][row.Index - 1]


def test_interrupted_gaze_keeps_steps_in_exception():
    def raise_interrupt(step_count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as error_info:
        pyimos.gaze(steps=100, watch=True, progress=raise_interrupt)
    assert error_info.value.result.trace.equals(pyimos.gaze(steps=10, watch=True).trace)


def test_longer_run_with_same_seed_extends_shorter_run():
    short, long, other = (
        pyimos.gaze(TEXTURE, steps, seed=seed) for steps, seed in ((99, 1), (900, 1), (99, 2))
    )
    assert list(short.trace) == ["step", "x", "y", "state", "action", "reward"]
    assert short.trace.equals(long.trace.head(99)) and not short.trace.equals(other.trace)


def test_retina_gives_same_trace_as_its_image():
    assert pyimos.gaze(Retina(TEXTURE), 99).trace.equals(pyimos.gaze(TEXTURE, 99).trace)
    with pytest.raises(InputError, match="retina has orientations 4"):
        pyimos.gaze(Retina(TEXTURE, 4))


def test_default_step_length_scales_with_filter_size():
    assert pyimos.gaze(TEXTURE, 9, filter_size=93).trace.attrs["step_length"] == 21


def test_watch_column_matches_tables_of_shorter_runs():
    watched_result = pyimos.gaze(TEXTURE, 400, watch=True)
    for steps in (40, 90, 400):
        correct_row_count = pyimos.gaze(TEXTURE, steps).rows["right"].sum()
        assert watched_result.trace["rows_right"][steps - 1] == correct_row_count


@pytest.mark.parametrize(
    ("options", "max_median_steps"),
    [({}, 800), ({"geometry": True}, 250), ({"noise": 0.1, "motor_error": 2}, 6000)],
)
def test_channel_rule_settles_quickly_on_photos(options, max_median_steps):
    steps = [
        pyimos.gaze(retina, 10_000, seed=seed, watch=True, **options).settled
        for retina in (Retina(get_photo_path_or_skip(name)) for name in PHOTOS)
        for seed in range(5)
    ]
    assert np.median(steps) <= max_median_steps


def test_noise_matches_pixel_noise_and_motor_error_is_bounded():
    retina = Retina(TEXTURE)
    windows = np.random.default_rng(0).normal(0, 0.1, (1500, 45, 45))
    responses = (
        np.array([retina.filters.compute_center_responses(window) for window in windows])
        / retina.contrast
    )
    expected = np.cov(responses.T)
    noise_matrix = compute_noise_matrix(retina, 0.1)
    assert noise_matrix.T @ noise_matrix == pytest.approx(expected, abs=0.12 * expected.max())
    assert abs(pyimos.gaze(TEXTURE, noise=100).trace["reward"].mean()) < 0.02
    trace = pyimos.gaze(TEXTURE, motor_error=2).trace
    errors = (
        trace["x"].diff().shift(-1) - 7 * np.cos(trace["action"] * np.pi / 8) + 100
    ) % 200 - 100
    assert (errors.min(), errors.max()) == pytest.approx((-2, 2), abs=0.01)


def test_rows_without_evidence_are_doubtful():
    assert not pyimos.gaze(TEXTURE).doubtful.any()
    assert pyimos.gaze(generate_line_image()).doubtful.tolist() == [False, True] * 4
    assert pyimos.gaze(TEXTURE, 1000, rule="paper").doubtful.all()
    assert "too little evidence for any row" in repr(pyimos.gaze(TEXTURE, 20))
    single_pixel_image = np.zeros((900, 900))
    single_pixel_image[450, 450] = 1
    assert pyimos.gaze(single_pixel_image).doubtful.all()


def test_evaluation_shows_learning_without_modifying_learner():
    result = pyimos.gaze()
    state, curve = result.learner.state(), result.curve()
    assert result.table.shape == (4, 8) and curve["step"].iloc[[0, -1]].tolist() == [0, 5000]
    assert curve["reward"].iloc[0] < 0 < 0.6 < curve["reward"].iloc[-1]
    assert result.path(before=True)["reward"].mean() < 0 < 0.6 < result.path()["reward"].mean()
    assert result.learner.state() == state


def test_existing_learner_continues_unless_frozen():
    first_result = pyimos.gaze(TEXTURE, 500)
    table, learner = first_result.table, first_result.learner
    pyimos.gaze(TEXTURE, 500, learner=learner)
    assert learner.steps == 1000 and (first_result.table == table).all()
    learner.freeze()
    assert pyimos.gaze(TEXTURE, learner=learner).trace["reward"].mean() > 0.1
    assert first_result.trace["reward"].mean() < 0
    assert learner.steps == 1000
    with pytest.raises(InputError, match="has rule 'channel'"):
        pyimos.gaze(learner=learner, rule="paper")
    with pytest.raises(InputError, match="two actions for each sensor"):
        pyimos.gaze(learner=Invariance(3, 5))


def test_directory_trains_one_table_and_warns_about_skipped_image(tmp_path):
    for state in range(4):
        (tmp_path / str(state)).mkdir()
        write_png(tmp_path / str(state) / "a.png", generate_stripes(state * 45))
    write_png(tmp_path / "blank.png", np.zeros((99, 99)))
    (tmp_path / "notes.txt").write_text("not an image")
    (tmp_path / "._0.png").write_text("AppleDouble metadata")
    with pytest.warns(UserWarning, match="blank.png is blank") as records:
        result = pyimos.gaze(tmp_path, 4000, orientations=4)
    assert len(records) == 1 and result.rows["right"].all() and not result.doubtful.any()
    assert result.trace.groupby("picture")["state"].agg(
        lambda states: states.mode()[0]
    ).tolist() == [0, 1, 2, 3]


def test_gaze_covers_all_regions_of_large_image():
    # Each quarter has one orientation, and a single random walk would not reach them all.
    image = np.hstack([generate_stripes(state * 45, 1000)[:100] for state in range(4)])
    result = pyimos.gaze(image, orientations=4)
    assert result.rows["right"].all() and not result.doubtful.any()
    assert result.final.steps == 5000 and (result.trace["x"] // 1000).value_counts().min() > 700


def test_second_process_loads_kernels_from_cache():
    pyimos.gaze(steps=20).learner.step([1, 2, 3, 4])
    code = "import pyimos; pyimos.gaze(rule='paper', steps=20).learner.step([1, 2, 3, 4])"
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert "data loaded" in log and "data saved" not in log


@pytest.mark.parametrize(("rule", "steps"), [("channel", 5000), ("paper", 20_000)])
def test_rows_learned_from_noise_are_doubtful(rule, steps):
    for seed in range(3):
        result = pyimos.gaze(TEXTURE, steps, seed=seed, rule=rule, orientations=4, noise=100)
        assert result.rows["doubtful"].all()
    assert not pyimos.gaze(TEXTURE, steps, rule=rule, orientations=4).doubtful.any()


def test_report_does_not_count_doubtful_rows_as_correct(tmp_path):
    path = pyimos.gaze(TEXTURE, 20, orientations=4).report(tmp_path / "report.html")
    assert "with enough evidence</dt><dd>inconclusive</dd>" in path.read_text(encoding="utf-8")
