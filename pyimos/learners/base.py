"""The base class of learners that take outcome labels."""

from collections.abc import Iterable
from typing import Any, Self

import msgspec
from msgspec import field

from pyimos.core.errors import InputError, format_value
from pyimos.core.files import PathLike
from pyimos.core.interactions import Interaction, Interactions
from pyimos.core.random_streams import make_random_stream, validate_seed
from pyimos.learners.serialization import save_learner


class _StoredLearnerState(msgspec.Struct):
    seed: int
    options: dict[str, Any]
    interactions: list[Interaction]
    action: str | None
    memory: Any
    random_state: list[int] = field(name="random")


class BaseLearner:
    """A base class that manages a learner's interactions, random stream and serialization.

    A subclass implements `choose` and `learn`. To support saving, it also implements `memory`
    and `recall`, and passes its keyword options to this constructor.

    Parameters
    ----------
    interactions : iterable of (str, str, float)
        The initial (action, outcome, proclivity) triples. At least one is required.
    seed : int, default 0
        The seed of `random`.
    **options
        The subclass's options. They are saved, and passed to its constructor on loading.

    Attributes
    ----------
    interactions : Interactions
        The declared proclivities.
    random : random.Random
        The learner's random stream, whose state is saved.
    action : str or None
        The pending action, which awaits its outcome. None before `start`.
    """

    requires_interactions = True

    def __init__(
        self, interactions: Iterable[Interaction], *, seed: int = 0, **options: Any
    ) -> None:
        self.interactions = Interactions(interactions)
        if self.requires_interactions and not self.interactions:
            raise InputError("interactions is empty. Declare at least one interaction.")
        self.options = options
        self.action: str | None = None
        self.reseed(seed)

    def choose(self) -> str:
        """Select the next action.

        Returns
        -------
        str
            A member of ``interactions.actions``.
        """
        raise NotImplementedError

    def learn(self, action: str, outcome: str, proclivity: float) -> None:
        """Update the learner with one enacted interaction.

        Parameters
        ----------
        action, outcome : str
            The interaction.
        proclivity : float
            This step's proclivity.
        """
        raise NotImplementedError

    def memory(self) -> Any:
        """Export everything that has been learned.

        Returns
        -------
        object
            JSON-compatible data for `recall`.
        """
        raise InputError(
            f"{type(self).__name__} cannot be saved until it defines memory() and recall()."
        )

    @property
    def has_memory(self) -> bool:
        return type(self).memory is not BaseLearner.memory

    def recall(self, memory: Any) -> None:
        """Restore what has been learned, in a newly constructed learner.

        Parameters
        ----------
        memory : object
            The result of `memory`, after a round trip through JSON.
        """
        raise NotImplementedError

    def start(self) -> str:
        """Return the pending action, selecting the first one if necessary.

        Returns
        -------
        str
            The action whose outcome `step` takes next.
        """
        if self.action is None:
            self.action = self.choose()
        return self.action

    def step(self, outcome: str, proclivity: float | None = None) -> str:
        """Learn from the outcome of the pending action, and select the next action.

        Parameters
        ----------
        outcome : str
            The outcome of the pending action.
        proclivity : float, optional
            This step's proclivity. By default it is the declared one, so it is required if the
            interaction is undeclared.

        Returns
        -------
        str
            The next action.

        Raises
        ------
        InputError
            If `start` has not been called, or a required `proclivity` is missing.
        """
        action = self._get_pending_action()
        proclivity = self.interactions.resolve_proclivity(action, outcome, proclivity)
        self.learn(action, outcome, proclivity)
        self.action = action = self.choose()
        return action

    def declare(self, action: str, outcome: str, proclivity: float) -> None:
        """Add an interaction at any step.

        Parameters
        ----------
        action, outcome : str
            The interaction.
        proclivity : float
            Its proclivity.

        Raises
        ------
        InputError
            If the interaction is already declared with another value. Use `revalue` for that.
        """
        self.interactions.declare(action, outcome, proclivity)

    def revalue(self, action: str, outcome: str, proclivity: float) -> None:
        """Change a proclivity at any step.

        Parameters
        ----------
        action, outcome : str
            A declared interaction.
        proclivity : float
            Its new proclivity.
        """
        self.interactions.revalue(action, outcome, proclivity)

    def reseed(self, seed: int) -> None:
        """Start a new random stream, so that a copy does not repeat the original's draws.

        Parameters
        ----------
        seed : int
            The seed of the new stream.
        """
        self.seed = validate_seed(seed)
        self.random = make_random_stream("learner", self.seed)

    def save(self, path: PathLike) -> None:
        """Write the learner to a JSON file that `pyimos.load` reads.

        Parameters
        ----------
        path : str or path-like
            The output file. An existing file is replaced atomically.
        """
        save_learner(self, path)

    def state(self) -> dict[str, Any]:
        """Export the complete state of the learner.

        Returns
        -------
        dict
            JSON-compatible data for `from_state`.
        """
        return {
            "seed": self.seed,
            "options": self.options,
            "interactions": list(self.interactions),
            "action": self.action,
            "memory": self.memory(),
            "random": self.random.getstate()[1],
        }

    @classmethod
    def from_state(cls, state: Any) -> Self:
        """Construct a learner from an exported state.

        Parameters
        ----------
        state : dict
            The result of `state`.

        Returns
        -------
        BaseLearner
            A learner of this class that continues from that state.
        """
        stored = msgspec.convert(state, _StoredLearnerState)
        learner = cls(stored.interactions, seed=stored.seed, **stored.options)
        if stored.action is not None and stored.action not in learner.interactions.outcomes:
            raise InputError(
                f"stored field 'action' is {format_value(stored.action)}, which is undeclared"
            )
        learner.action = stored.action
        learner.random.setstate((learner.random.VERSION, tuple(stored.random_state), None))
        learner.recall(stored.memory)
        return learner

    def _get_pending_action(self) -> str:
        if self.action is None:
            raise InputError("Call start() first: step() needs a pending action.")
        return self.action
