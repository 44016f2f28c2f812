"""Colours and shapes that plots and Gymnasium's renderer share."""

import numpy as np
import numpy.typing as npt

FLOOR_AND_WALL_COLORS = ("#f4f6f8", "#8894a3")
AGENT_COLOR, TARGET_COLOR = "#1c2430", "#e69f00"


def compute_agent_polygon(x: float, y: float, heading: float) -> npt.NDArray[np.float64]:
    """Return the vertices of an arrowhead, or of a diamond if `heading` is NaN."""
    outline = [0.4j, 0.28 - 0.3j, -0.15j, -0.28 - 0.3j]
    if np.isnan(heading):
        outline, heading = [0.3j, 0.3, -0.3j, -0.3], 0
    corners = np.array(outline) * np.exp(-1j * np.radians(heading))
    return np.column_stack([x + corners.real, y + corners.imag])
