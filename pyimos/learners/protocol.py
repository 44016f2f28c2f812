"""The interface that a learner implements."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class Learner(Protocol):
    """The protocol of an object that selects actions and observes their outcomes.

    A registered factory is called as ``factory(interactions, seed=seed, **options)``.
    The following members are optional, and `BaseLearner` implements the methods among them:

    - ``revalue(action, outcome, proclivity)``, to change a proclivity during a life;
    - ``declare(action, outcome, proclivity)``, to add an interaction during a life;
    - ``state()`` and the class method ``from_state(state)``, for saving and copying;
    - ``expected``, ``cycle``, ``intention`` and ``mode``, which fill those columns of the trace.
    """

    def start(self) -> str:
        """Return the pending action, selecting the first one if necessary.

        Returns
        -------
        str
            The action whose outcome `step` takes next.
        """

    def step(self, outcome: str, proclivity: float | None = None) -> str:
        """Learn from the outcome of the pending action, and select the next action.

        Parameters
        ----------
        outcome : str
            The outcome of the pending action.
        proclivity : float, optional
            The interaction's proclivity, for use if the interaction is undeclared.

        Returns
        -------
        str
            The next action.
        """
