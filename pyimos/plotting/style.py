"""The colors and Matplotlib settings shared by all plots."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TEXT_COLOR, MUTED_COLOR, GRID_COLOR = "#1c2430", "#5b6675", "#dde2e8"
# The Okabe-Ito palette, which is distinguishable with color blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY_BLUE = COLORS = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
)

RC_PARAMS: dict[Any, Any] = {
    "text.parse_math": False,  # render a label such as $x$ literally
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED_COLOR,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.axisbelow": True,
    "font.size": 10,
    "grid.color": GRID_COLOR,
    "legend.frameon": False,
    "lines.linewidth": 1.6,
    "figure.facecolor": "white",
    "axes.facecolor": "white",
    "text.color": TEXT_COLOR,
    "axes.labelcolor": MUTED_COLOR,
    "xtick.color": MUTED_COLOR,
    "ytick.color": MUTED_COLOR,
}


@contextmanager
def use_plot_style() -> Iterator[None]:
    """Apply `RC_PARAMS` and the `COLORS` cycle, as a context manager or a decorator.

    Matplotlib renders logarithmic tick labels with mathtext, which is disabled here, so give a
    logarithmic axis a `ScalarFormatter` or explicit ticks.
    """
    import matplotlib as mpl
    from cycler import cycler

    with mpl.rc_context(RC_PARAMS | {"axes.prop_cycle": cycler(color=COLORS)}):
        yield


def create_figure(width: float, height: float) -> "Figure":
    """Return a figure of `width` by `height` inches, outside pyplot so that no window opens."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def ensure_axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """Return `ax` or, if it is None, the axes of a new `width` by `height` inch pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout="constrained").add_subplot()
