"""Calibrating and moving a mounted eye, through an OpenCV capture of the simulated rig."""

import re
import time

import pytest

from pyimos import PyimosError
from tests.support.vision import (
    ZIGZAG_MOVES,
    make_fast_rig,
    measure_move_errors,
    measure_position_error,
    open_rig_eye,
    shorten_calibration,
    shorten_timeouts,
)


@pytest.fixture(autouse=True)
def fast_calibration(monkeypatch):
    shorten_calibration(monkeypatch)


def test_calibration_measures_scale_axes_backlash_and_latency():
    with make_fast_rig(roll=115, backlash=0.8, latency=0.04) as rig, open_rig_eye(rig) as eye:
        numbers = [float(text) for text in re.findall(r"[\d.]+", eye.facts["tilt"])]
        assert numbers == pytest.approx([10, 205, 0.8, 20], rel=0.02, abs=0.1)
        assert float(eye.facts["wait_after_a_move"].split()[0]) > 0.04
        assert max(measure_move_errors(eye, rig, ZIGZAG_MOVES[4:])) < 1.5


def test_eye_uses_no_stale_frame(monkeypatch):
    with make_fast_rig(latency=0.02) as rig, open_rig_eye(rig) as eye:
        time.sleep(0.3)  # an unread capture would now have 75 frames queued
        assert max(measure_move_errors(eye, rig, ZIGZAG_MOVES[4:])) < 1.5
        rig.latency = 0.15  # far above the calibrated latency
        time.sleep(0.2)
        assert max(measure_move_errors(eye, rig, ZIGZAG_MOVES[:2])) < 1.5
        # Control: the measurement detects an eye that uses the first available frame.
        monkeypatch.setattr(eye, "_wait_for_view_shift", lambda *_: eye._capture_frame() or True)
        assert measure_move_errors(eye, rig, [(7, 0)])[0] > 3


def test_eye_stays_within_travel_and_parks_on_close():
    with make_fast_rig() as rig:
        with open_rig_eye(rig, travel=(3, 2)) as eye:
            successes = [eye.move(*move) for move in [(7, 0)] * 7 + [(0, -7)] * 7]
            assert successes[:5] == [True] * 4 + [False] and not all(successes[7:])
            assert measure_position_error(eye, rig) < 1.5 and rig.angles.any()
        assert (rig.max_angles <= (3, 2)).all() and rig.max_angles[0] > 2.5
        assert not rig.angles.any()


def test_jammed_or_stationary_mount_raises_error(monkeypatch):
    shorten_timeouts(monkeypatch)
    with make_fast_rig() as rig:
        with open_rig_eye(rig, settle=0.06) as eye:
            monkeypatch.setattr(rig, "set_angles", lambda pan, tilt: None)
            assert not eye.move(7, 0) and not eye.move(0, 7)
            with pytest.raises(PyimosError, match="stopped moving"):
                eye.move(-7, 0)
        with pytest.raises(PyimosError, match=r"hardly moves.*pan by 1°"):
            open_rig_eye(rig, travel=1)
