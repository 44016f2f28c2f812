"""Interactions and their proclivities: the only prior knowledge of a learner."""

from collections.abc import Iterable, Iterator, Sized

from pyimos.core.errors import InputError, format_value, validate_number

InteractionKey = tuple[str, str]  # action, outcome
Interaction = tuple[str, str, float]

MAX_PROCLIVITY = 10**15


def validate_label(parameter_name: str, label: object) -> str:
    if not isinstance(label, str):
        raise InputError(f"{parameter_name} must be a string, not {format_value(label)}.")
    return str(label)


def validate_proclivity(action: str, outcome: str, proclivity: object) -> float:
    if type(proclivity) is float and abs(proclivity) <= MAX_PROCLIVITY:
        return proclivity  # skips formatting the name, which costs more than a step
    name = f"proclivity of action {format_value(action)} with outcome {format_value(outcome)}"
    return validate_number(name, proclivity, -MAX_PROCLIVITY, MAX_PROCLIVITY)


def _is_triple(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str) and len(value) == 3


class Interactions:
    """The declared proclivities. Iterates as (action, outcome, proclivity) in declared order."""

    def __init__(self, interactions: Iterable[Interaction] = ()) -> None:
        self.proclivities: dict[InteractionKey, float] = {}
        self.outcomes: dict[str, list[str]] = {}
        self.revision = 0  # incremented when a declared proclivity changes
        if not isinstance(interactions, Iterable):
            raise InputError(f"interactions must be a list, not {format_value(interactions)}.")
        for interaction in interactions:
            if not _is_triple(interaction):
                raise InputError(
                    "An interaction must be (action, outcome, proclivity), "
                    f"not {format_value(interaction)}."
                )
            self.declare(*interaction)

    def __iter__(self) -> Iterator[Interaction]:
        return ((*key, proclivity) for key, proclivity in self.proclivities.items())

    def __len__(self) -> int:
        return len(self.proclivities)

    def __repr__(self) -> str:
        return f"Interactions({list(self)})"

    @property
    def actions(self) -> list[str]:
        return list(self.outcomes)

    def declare(self, action: str, outcome: str, proclivity: float) -> float:
        """Add an interaction and return its proclivity. It may be repeated with the same value."""
        key = validate_label("action", action), validate_label("outcome", outcome)
        proclivity = validate_proclivity(*key, proclivity)
        if key not in self.proclivities:
            self.proclivities[key] = proclivity
            self.outcomes.setdefault(key[0], []).append(key[1])
        elif proclivity != self.proclivities[key]:
            raise InputError(
                f"Action {format_value(action)} with outcome {format_value(outcome)} is already "
                f"declared with proclivity {self.proclivities[key]:g}, not {proclivity:g}. "
                "To change a proclivity, use revalue."
            )
        return proclivity

    def resolve_proclivity(self, action: str, outcome: str, proclivity: float | None) -> float:
        """Return `proclivity`, or the declared one if it is None. Declares a new interaction."""
        declared_proclivity = (
            self.proclivities.get((action, outcome)) if type(outcome) is str else None
        )
        if declared_proclivity is not None and (
            proclivity is None or proclivity == declared_proclivity
        ):
            return declared_proclivity
        if proclivity is None:
            return self._get_declared_proclivity(
                action, outcome, "Declare the interaction, or give its proclivity with the outcome."
            )
        if (action, validate_label("outcome", outcome)) in self.proclivities:
            return validate_proclivity(action, outcome, proclivity)
        return self.declare(action, outcome, proclivity)

    def revalue(self, action: str, outcome: str, proclivity: float) -> bool:
        """Change a declared proclivity, and return whether the value changed."""
        old_proclivity = self._get_declared_proclivity(
            action, outcome, "Only a declared interaction can be revalued."
        )
        proclivity = validate_proclivity(action, outcome, proclivity)
        if proclivity == old_proclivity:
            return False
        self.proclivities[action, outcome] = proclivity
        self.revision += 1
        return True

    def _get_declared_proclivity(self, action: str, outcome: str, hint: str) -> float:
        key = validate_label("action", action), validate_label("outcome", outcome)
        if key not in self.proclivities:
            raise InputError(
                f"Action {format_value(action)} with outcome {format_value(outcome)} "
                f"is undeclared and has no proclivity. {hint}"
            )
        return self.proclivities[key]
