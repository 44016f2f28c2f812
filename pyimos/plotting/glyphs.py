"""A glyph for each interaction, after Georgeon's trace viewer.

A glyph is a list of polygons centered on (0, 0), with y up. Plots and reports share them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pyimos.analysis.lives import InteractionEncoder
from pyimos.plotting.style import BLUE, COLORS, GREEN, MUTED_COLOR, ORANGE, SKY_BLUE, TEXT_COLOR
from pyimos.traces.notation import MOVE, parse_outcome
from pyimos.worlds.mazes import TOUCH_DIRECTIONS

Vertices = list[tuple[float, float]]

FAILURE_COLOR, WHITE = "#d62728", "#ffffff"
EYE_SIGNAL_COLORS = {"*": SKY_BLUE, "+": BLUE, "x": ORANGE, "o": TEXT_COLOR}
GENERIC_LEGEND = "Each action has a shape, and each outcome a colour."
BUILT_IN_LEGEND = (
    "A triangle is a move, and is red for a bump. A half disc is a turn, bulging up for left. "
    "A square is a touch: left, ahead or right from top to bottom, and green for a wall."
)
EYE_LEGEND = (
    " The bars are the left eye (above) and the right eye: light blue for a target that "
    "appears, blue for closer, orange for reached and black for lost."
)


class GlyphPolygon(NamedTuple):
    vertices: Vertices
    fill_color: str


def _make_arc(start_degrees: float, stop_degrees: float, segment_count: int) -> Vertices:
    angles = (
        math.radians(start_degrees + (stop_degrees - start_degrees) * index / segment_count)
        for index in range(segment_count + 1)
    )
    return [
        (round(0.42 * math.cos(angle), 3), round(0.42 * math.sin(angle), 3)) for angle in angles
    ]


def _make_rectangle(center_y: float, width: float, height: float) -> Vertices:
    corners = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    return [(dx * width / 2, round(center_y + dy * height / 2, 3)) for dx, dy in corners]


ACTION_SHAPES = {
    MOVE: [(-0.4, -0.42), (0.42, 0.0), (-0.4, 0.42)],
    "^": _make_arc(0, 180, 8),
    "v": _make_arc(180, 360, 8),
    "/": _make_rectangle(0.42, 0.42, 0.42),
    "-": _make_rectangle(0, 0.42, 0.42),
    "\\": _make_rectangle(-0.42, 0.42, 0.42),
}
GENERIC_SHAPES = [
    *(_make_arc(90, 450, side_count) for side_count in (16, 4, 3, 5, 6)),
    _make_rectangle(0, 0.7, 0.7),
]


class GlyphSet:
    """The glyphs for the interactions of `encoder`.

    The built-in worlds have dedicated glyphs. Otherwise shape encodes action, and color outcome.
    """

    def __init__(self, encoder: InteractionEncoder) -> None:
        self.is_built_in = all(
            action in ACTION_SHAPES and parse_outcome(outcome)
            for action, outcome in encoder.interactions
        )
        self._action_codes = {action: code for code, action in enumerate(encoder.actions)}
        outcomes = dict.fromkeys(outcome for _, outcome in encoder.interactions)
        self._outcome_codes = {outcome: code for code, outcome in enumerate(outcomes)}
        self.has_eyes = any("|" in outcome for outcome in outcomes)
        self.legend = GENERIC_LEGEND
        if self.is_built_in:
            self.legend = BUILT_IN_LEGEND + (EYE_LEGEND if self.has_eyes else "")

    def make_glyph(self, action: str, outcome: str) -> Sequence[GlyphPolygon]:
        parsed = parse_outcome(outcome)
        if not (self.is_built_in and parsed and action in ACTION_SHAPES):
            shape = GENERIC_SHAPES[self._action_codes.get(action, 0) % len(GENERIC_SHAPES)]
            return [GlyphPolygon(shape, COLORS[self._outcome_codes.get(outcome, 0) % len(COLORS)])]
        if action in TOUCH_DIRECTIONS:
            fill_color = GREEN if parsed.touch == "t" else WHITE
        elif parsed.touch == "t":
            fill_color = WHITE
        else:
            fill_color = FAILURE_COLOR if action == MOVE else MUTED_COLOR
        eye_bars = [
            GlyphPolygon(_make_rectangle(center_y, 0.8, 0.26), EYE_SIGNAL_COLORS[signal])
            for center_y, signal in ((0.66, parsed.left), (-0.66, parsed.right))
            if signal in EYE_SIGNAL_COLORS
        ]
        return [GlyphPolygon(ACTION_SHAPES[action], fill_color), *eye_bars]
