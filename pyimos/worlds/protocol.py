"""The interface of a world."""

from collections.abc import Iterable
from typing import Protocol, runtime_checkable

from pyimos.core.errors import InputError, format_value
from pyimos.core.interactions import Interaction

EnactResult = str | tuple[str, float]


@runtime_checkable
class World(Protocol):
    """The protocol of a world: it answers an action with an outcome.

    A world that is used by name is constructed as ``cls(seed=seed, **options)``.

    Notes
    -----
    These members are optional:

    - ``columns``, a list of names, with ``observe()``, which returns their values after a step;
    - ``set_map(map)``, to change the map during a life, and ``map_rows``, which the trace records;
    - ``close()``, called at the end of the life if the world was created by name.
    """

    @property
    def interactions(self) -> Iterable[Interaction]:
        """The (action, outcome, proclivity) triples that a new learner is given."""

    def enact(self, action: str) -> EnactResult:
        """Perform an action.

        Parameters
        ----------
        action : str
            A declared action.

        Returns
        -------
        str or (str, float)
            The outcome, with its proclivity if that is undeclared or varies.
        """


def split_result(result: object) -> tuple[str, float | None]:
    """Split the return value of `enact` into the outcome and the proclivity, if any."""
    if isinstance(result, str):
        return result, None
    if isinstance(result, tuple | list) and len(result) == 2:
        return result[0], result[1]
    raise InputError(
        "A world's enact() must return an outcome, which is a string, or (outcome, proclivity), "
        f"not {format_value(result)}."
    )
