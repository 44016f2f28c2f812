"""Read-only dicts and lists, which data frames can share in `attrs`.

pandas deep-copies `attrs` in every operation and compares them in `concat`. These containers make
both take constant time, and subclass the built-in types so that JSON encoders accept them.
"""

from typing import Any, NoReturn, Self


class _Frozen:
    __slots__ = ()
    _equality_token: object  # shared by containers that have compared equal
    copy: Any

    def _raise_read_only(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "The lists and dicts in a trace's attrs are read-only, because frames share them. "
            "Edit the result of .copy() or of pyimos.life_settings(trace), and assign it to attrs."
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Frozen):
            return super().__eq__(other)
        token = getattr(self, "_equality_token", None)
        if token is not None and token is getattr(other, "_equality_token", None):
            return True
        if (is_equal := super().__eq__(other)) is True:
            self._equality_token = other._equality_token = token or object()  # type: ignore[misc]
        return is_equal

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[type, tuple[Any]]:
        return type(self), (self.copy(),)


class FrozenDict(_Frozen, dict[str, Any]):
    __slots__ = ("_equality_token",)
    __setitem__ = __delitem__ = __ior__ = _Frozen._raise_read_only
    clear = pop = popitem = setdefault = update = _Frozen._raise_read_only


class FrozenList(_Frozen, list[Any]):
    __slots__ = ("_equality_token",)
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _Frozen._raise_read_only
    append = clear = extend = insert = pop = remove = reverse = sort = _Frozen._raise_read_only


def freeze_value(value: Any) -> Any:
    """Return a JSON `value` with every dict and list read-only."""
    if type(value) is dict:
        return FrozenDict({key: freeze_value(item) for key, item in value.items()})
    if type(value) in (list, tuple):
        return FrozenList(map(freeze_value, value))
    return value
