"""The trace columns of a world with episodes, which are readable without Gymnasium."""

from typing import NamedTuple


class EpisodeStep(NamedTuple):
    """The result of one step of a Gymnasium environment."""

    episode: int
    observation: str
    reward: float
    terminated: bool
    truncated: bool


EPISODE_COLUMNS = EpisodeStep._fields
