"""One row of `Planner.machine()`."""

from typing import NamedTuple


class Transition(NamedTuple):
    state: int
    action: str
    outcome: str
    next_state: int
    visit_count: float  # the column "count", a name that tuple already defines
    probability: float
    proclivity: float
    best: bool

    @property
    def label(self) -> str:
        return self.action + self.outcome


TRANSITION_COLUMNS = {
    "count" if name == "visit_count" else name: column_type
    for name, column_type in Transition.__annotations__.items()
}
