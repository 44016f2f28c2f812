"""Plotting curves, glyph bands and trails."""

import io
import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import pyimos
from pyimos.plotting.glyphs import FAILURE_COLOR
from tests.support.scripted_agents import SPECIAL_LABELS, SpecialLabelWorld


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def lives():
    return pyimos.run_lives("small-loop", steps=600, seeds=4)


def render_svg(ax):
    """Return the plot as SVG, in which text stays intact unless it was parsed as mathtext."""
    svg = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue().replace("&lt;", "<").replace("&gt;", ">")


@pytest.mark.parametrize("measure", ["satisfaction", "accuracy", "schemas"])
def test_curve_shows_mean_and_band_over_lives(lives, ax, measure):
    assert pyimos.plot_curve(lives, measure, window=100, ax=ax) is ax
    means = pyimos.learning_curves(lives, 100).groupby("step")[measure].mean()
    assert ax.lines[0].get_ydata() == pytest.approx(means.to_numpy())
    assert len(ax.collections) == 1


def test_curves_are_grouped_by_settings_and_observed_proclivities(ax, tmp_path):
    for closer_proclivity in (5, 10):
        for threshold in (3, 5):
            trace = pyimos.run_lives(
                "open-space",
                steps=200,
                seeds=2,
                threshold=threshold,
                proclivities={"closer": closer_proclivity},
            )
            pyimos.write_trace(trace, tmp_path / f"{closer_proclivity}-{threshold}.parquet")
    pyimos.plot_curve(pyimos.read_trace(tmp_path), ax=ax)
    names = [line.get_label() for line in ax.lines]
    assert len(names) == 4
    assert re.fullmatch(r"threshold 3, “>t.\|.” proclivity [12]0", names[0])


def test_glyph_band_marks_bumps_and_composites(lives, ax):
    assert pyimos.plot_glyphs(lives, 1, 600, ax=ax) is ax
    glyphs, brackets, _ = ax.collections
    life = lives.head(600)
    bump_count = (life["action"] + life["outcome"] == ">f").sum()
    assert (
        [to_hex(color) for color in glyphs.get_facecolors()].count(FAILURE_COLOR) == bump_count > 0
    )
    composite_count = life.loc[life["intention"].str.count(r"\],\[") > 0, "cycle"].nunique()
    assert len(brackets.get_segments()) == composite_count > 0


def test_trail_stays_on_free_cells_of_last_phase_map(ax):
    trace = pyimos.run("small-loop", "random", 400, changes={300: {"map": "corridor"}})
    assert pyimos.plot_trail(trace, ax=ax) is ax
    walls = ax.images[0].get_array()
    x, y = np.concatenate(ax.collections[0].get_segments()).astype(int).T
    assert walls.shape == (8, 9)
    assert not walls[y, x].any()
    assert ax.get_title("left") == "Steps 301 to 400"


def test_trail_is_drawn_without_map_or_heading(ax):
    trace = pyimos.run("continuous", steps=200).drop(columns=["heading", "target_x"])
    trace.attrs.clear()
    pyimos.plot_trail(trace, ax=ax)
    assert not ax.images
    assert ax.get_xlim()[0] < trace["x"].min() < trace["x"].max() < ax.get_xlim()[1]


def test_plot_labels_are_not_parsed_as_mathtext():
    life = pyimos.Life(SpecialLabelWorld()).run(600)
    tree = render_svg(pyimos.plot_schemas(life.learner, 20, ax=Figure().subplots()))
    assert all(f">$x${outcome}<" in tree for outcome in ("<script>", "=1+1", "NA", "007"))
    groups = pd.concat(
        [life.trace().assign(life=name, group=name) for name in [*SPECIAL_LABELS, "_x"]]
    )
    legend = render_svg(pyimos.plot_curve(groups, by="group", ax=Figure().subplots()))
    assert all(f">{label}<" in legend for label in [*SPECIAL_LABELS, "_x"])


@pytest.mark.parametrize(
    ("plot_trace", "message"),
    [
        (lambda trace: pyimos.plot_curve(trace, "joy"), "Unknown measure"),
        (lambda trace: pyimos.plot_curve(trace, "schemas"), "does not report"),
        (lambda trace: pyimos.plot_curve(trace, by="absent"), "Unknown column"),
        (lambda trace: pyimos.plot_trail(trace), "no positions"),
        (lambda trace: pyimos.plot_glyphs(trace, life="other"), "Unknown life"),
        (lambda trace: pyimos.plot_glyphs(trace, "first"), "start must be a number"),
        (lambda trace: pyimos.plot_schemas(trace), "IMOS learner"),
    ],
)
def test_invalid_plot_argument_raises_input_error(plot_trace, message):
    with pytest.raises(pyimos.InputError, match=message):
        plot_trace(pyimos.run("alternate", "random", 20))
