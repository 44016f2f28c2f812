"""The base class of the built-in worlds: adjustable proclivities and outcome noise."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from pyimos.core.errors import InputError, format_value, make_unknown_name_error, validate_number
from pyimos.core.interactions import MAX_PROCLIVITY, Interaction, InteractionKey, Interactions
from pyimos.core.random_streams import make_random_stream

# {(action, outcome): proclivity}, where the pair may be joined into one label; or triples.
Proclivities = Mapping[Any, float] | Iterable[Interaction]


def normalize_proclivities(proclivities: Proclivities) -> Mapping[Any, float]:
    if isinstance(proclivities, Mapping):
        return proclivities
    return Interactions(proclivities).proclivities


def find_interaction_key(
    key: object, interactions: Interactions, feature_names: Iterable[str] = ()
) -> InteractionKey:
    """Return the (action, outcome) that a `key` of `Proclivities` refers to."""
    matching_keys = [pair for pair in interactions.proclivities if key in (pair, "".join(pair))]
    # Reports put a colon between words.
    matching_keys = matching_keys or [
        pair for pair in interactions.proclivities if key == ":".join(pair)
    ]
    if len(matching_keys) > 1:
        raise InputError(
            f"{format_value(key)} is ambiguous: it matches {matching_keys}. "
            "Give it as (action, outcome)."
        )
    if not matching_keys:
        raise make_unknown_name_error(
            "interaction", key, [*map("".join, interactions.proclivities), *feature_names]
        )
    return matching_keys[0]


class EmbeddedWorld:
    """A world whose outcomes start with t or f."""

    # Named terms of a proclivity that several interactions share.
    FEATURES: ClassVar[Mapping[str, float]] = {}

    def __init__(
        self,
        defaults: Mapping[str, tuple[float, float]],
        proclivities: Proclivities,
        noise: float,
        seed: int,
        columns: Iterable[str] = (),
    ) -> None:
        self.interactions = Interactions(
            (action, outcome, proclivity)
            for action, pair in defaults.items()
            for outcome, proclivity in zip("tf", pair, strict=True)
        )
        self.features = dict(self.FEATURES)
        self.noise = validate_number("noise", noise, 0, 1)
        self.columns = [*columns, "flipped"] if self.noise else list(columns)
        self._noise_stream = make_random_stream("noise", seed)
        self.flipped = False
        self.revalue(proclivities)

    def validate_proclivities(
        self, proclivities: Proclivities
    ) -> dict[str | InteractionKey, float]:
        """Return `proclivities` keyed by feature name or interaction. Unknown keys are errors."""
        return {
            key
            if key in self.features
            else find_interaction_key(key, self.interactions, self.features): (
                validate_number(f"proclivities[{key!r}]", value, -MAX_PROCLIVITY, MAX_PROCLIVITY)
            )
            for key, value in normalize_proclivities(proclivities).items()
        }

    def revalue(
        self, proclivities: Proclivities, interaction_keys: Iterable[InteractionKey] = ()
    ) -> dict[InteractionKey, float]:
        """Change proclivities, and return the new values of the affected `interaction_keys`."""
        validated = self.validate_proclivities(proclivities)
        for key, value in validated.items():
            if isinstance(key, str):
                self.features[key] = value
            else:
                self.interactions.revalue(*key, value)
        return {
            pair: self.compute_proclivity(*pair)
            for pair in interaction_keys
            if not validated.keys().isdisjoint(self.list_components(*pair))
        }

    def list_components(self, action: str, outcome: str) -> list[str | InteractionKey]:
        """List the interaction and the features whose proclivities sum to this outcome's."""
        return [(action, outcome)]

    def compute_proclivity(self, action: str, outcome: str) -> float:
        values = [
            self.features[component]
            if isinstance(component, str)
            else self.interactions.proclivities[component]
            for component in self.list_components(action, outcome)
        ]
        # Terms such as 0.1, 0.2 and -0.3 must cancel, since a residue would raise IMOS's precision.
        return values[0] if len(values) == 1 else round(sum(values), 12)

    def validate_action(self, action: str) -> None:
        if action not in self.interactions.outcomes:
            raise make_unknown_name_error("action", action, self.interactions.actions)

    def encode_outcome(self, true_value: bool) -> str:
        """Return "t" or "f" for `true_value`, inverted with probability `noise`."""
        if self.noise:
            self.flipped = self._noise_stream.random() < self.noise
        return "t" if true_value != self.flipped else "f"

    def observe(self) -> tuple[Any, ...]:
        state = self.get_state()
        return (*state, self.flipped) if self.noise else state

    def get_state(self) -> tuple[Any, ...]:
        return ()
