"""Finding learners, worlds, engines and commands by name."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from pyimos.core.errors import InputError, PyimosError, make_unknown_name_error

Factory = Callable[..., Any]


class Registry:
    """Factories by name: built in, installed as entry points, or registered at run time.

    `prefixes` maps a name prefix to a function that returns the factory for the rest of the name.
    It and `built_in` hold "module:attribute" references, which are imported on first use.
    """

    def __init__(
        self,
        category: str,
        group: str,
        built_in: dict[str, str],
        prefixes: dict[str, str] | None = None,
    ) -> None:
        self.category = category
        self.group = group
        self.built_in = built_in
        self._prefixes = prefixes or {}
        self._registered: dict[str, Factory] = {}

    @cached_property
    def _entry_points(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=self.group)}

    def list_names(self) -> list[str]:
        return list({**self.built_in, **self._entry_points, **self._registered})

    def register(self, name: str, factory: Factory) -> None:
        """Make `factory` available as `name` in this process."""
        if name in self.built_in:
            raise InputError(f"{name!r} is a built-in {self.category}. Choose another name.")
        self._registered[name] = factory

    def get_factory(self, name: str) -> Factory:
        for prefix, resolver_reference in self._prefixes.items():
            if name.startswith(prefix):
                resolve: Callable[[str], Factory] = pkgutil.resolve_name(resolver_reference)
                return resolve(name.removeprefix(prefix))
        if name in self._registered:
            return self._registered[name]
        reference = self.built_in.get(name) or self._entry_points.get(name)
        if reference is None:
            raise make_unknown_name_error(self.category, name, self.list_names())
        try:
            factory: Factory = pkgutil.resolve_name(reference)
        except (ImportError, AttributeError) as error:
            raise PyimosError(f"The {self.category} {name!r} failed to load: {error}") from error
        return factory

    def find_name(self, cls: type) -> str | None:
        """Return the name of exactly the class `cls`, or None."""
        for name, reference in self.built_in.items():
            # Importing every other built-in class would take up to a second.
            if reference.partition(":")[0] in sys.modules and self.get_factory(name) is cls:
                return name
        for name, factory in self._registered.items():
            if factory is cls:
                return name
        # Load only the entry points of the class's package, since others may fail to import.
        package = cls.__module__.partition(".")[0]
        for name, reference in self._entry_points.items():
            if reference.startswith(package) and self.get_factory(name) is cls:
                return name
        return None


def get_option_names(factory: Factory, *, positional_count: int) -> list[str] | None:
    """List the parameters after the first `positional_count`, or None if there is a **kwargs."""
    parameters = list(inspect.signature(factory).parameters.values())[positional_count:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return [parameter.name for parameter in parameters if parameter.name != "seed"]


def validate_options(
    factory_name: str, factory: Factory, option_names: Iterable[str], *, positional_count: int
) -> None:
    for name in option_names:
        names = get_option_names(factory, positional_count=positional_count)
        if name == "seed" or (names is not None and name not in names):
            raise make_unknown_name_error(f"{factory_name} option", name, names or ())
