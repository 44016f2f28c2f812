"""Pickling the user's learners, worlds and functions, and digesting what is pickled."""

import dis
import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from pyimos.core.errors import InputError
from pyimos.sweeps.module_dependencies import expand_import, is_user_module

# Attributes of classes and functions that depend on line numbers or on the process's history.
VOLATILE_KEYS = frozenset(
    ("__firstlineno__", "__slotnames__", "__warningregistry__", "_cloudpickle_submodules")
)
MODULE_LOCATION_KEYS = frozenset(("__cached__", "__file__", "__loader__", "__path__", "__spec__"))
MAX_PATH_LENGTH = 4096
UUID_PATTERN = re.compile("[0-9a-f]{32}")


class PickledCode(NamedTuple):
    data: bytes
    digest: bytes  # of `data` in a canonical form, which is equal in every process
    module_names: set[str]  # the modules that the code imports, or that `data` only refers to
    absolute_paths: set[str]  # among its constants


def pickle_code(code: Any, description: str) -> PickledCode:
    """Pickle `code` with all that it references: by value, except for installed packages.

    Errors refer to the code as `description`.
    """
    with ExitStack() as exit_stack:
        registered_names = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name not in registered_names and is_user_module(name, module):
                cloudpickle.register_pickle_by_value(module)
                exit_stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            data = cloudpickle.dumps(code)
            sha256 = hashlib.sha256()
            pickler = _CanonicalPickler(SimpleNamespace(write=sha256.update))
            pickler.dump(code)
        except Exception as error:
            raise InputError(
                f"{description} cannot be pickled for the workers: {error}."
            ) from error
    return PickledCode(data, sha256.digest(), pickler.module_names, pickler.absolute_paths)


class _CanonicalPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes a pickle that cannot be loaded, but omits what differs between equal programs.

    Everything else is kept, so an unforeseen case causes a refusal and never a stale result.
    """

    def __init__(self, file: object) -> None:
        super().__init__(file)
        self.module_names: set[str] = set()
        self.absolute_paths: set[str] = set()

    def reducer_override(self, node: Any) -> Any:
        if isinstance(node, TypeVar):
            return _remove_tracking_id(self.dispatch_table[TypeVar](node))
        reduction = super().reducer_override(node)
        if isinstance(node, ModuleType):
            if not is_user_module(node.__name__, node):
                self.module_names.add(node.__name__)
        elif isinstance(node, PurePath):
            self._record_path(str(node))
        elif reduction is NotImplemented:
            # A class, a function or a wrapper such as `lru_cache`, which is pickled by name.
            if isinstance(node, type) or (callable(node) and hasattr(node, "__qualname__")):
                self.module_names.add(getattr(node, "__module__", None) or "builtins")
        elif isinstance(node, type):
            return _remove_tracking_id(reduction)
        elif isinstance(node, FunctionType):
            package = node.__globals__.get("__package__")
            self.module_names.update(_iterate_imports(node.__code__, package))
        return reduction

    def persistent_id(self, node: Any) -> Any:
        """Return a canonical substitute for `node`, or None to pickle it as it is.

        Immutable values become new objects, since pickle would record which ones are identical.
        """
        node_type = type(node)
        if node_type is str:
            self._record_path(node)
            return bytearray(b"s" + node.encode(errors="surrogatepass"))
        if node_type is bytes:
            return bytearray(b"b" + node)
        if node_type is tuple:
            return ["tuple", *node]
        if node_type in (set, frozenset):
            return [node_type.__name__, *sorted(node, key=_format_sort_key)]
        if node_type is CodeType:
            return node.replace(co_filename="", co_firstlineno=1, co_linetable=b"")
        if node_type is dict:
            return self._canonicalize_namespace(node)
        if str(node_type.__module__).startswith("numba.") and hasattr(node, "py_func"):
            # A dispatcher's own pickle has a random ID.
            self.module_names.add("numba")
            return [node.py_func, node.targetoptions, node.locals]
        return None

    def _canonicalize_namespace(self, namespace: dict[Any, Any]) -> Any:
        if "__name__" in namespace and id(namespace) in map(id, self.globals_ref.values()):
            # It only locates a module. The globals that a function reads are pickled separately.
            return [namespace["__name__"]]
        omitted_keys = VOLATILE_KEYS
        if "__spec__" in namespace:
            omitted_keys |= MODULE_LOCATION_KEYS
        elif "__module__" not in namespace and "__doc__" not in namespace:
            return None
        return {key: value for key, value in namespace.items() if key not in omitted_keys}

    def _record_path(self, text: str) -> None:
        is_candidate = len(text) < MAX_PATH_LENGTH and ("/" in text or "\\" in text)
        # `__file__` names a script, which may be edited to extend its sweep.
        if is_candidate and not text.endswith(".py") and Path(text).is_absolute():
            self.absolute_paths.add(text)


def _remove_tracking_id(reduction: tuple[Any, ...]) -> tuple[Any, ...]:
    """Blank the random UUID that cloudpickle passes to the constructor of a class or TypeVar."""
    constructor, arguments, *remainder = reduction
    arguments = tuple(
        "" if isinstance(argument, str) and UUID_PATTERN.fullmatch(argument) else argument
        for argument in arguments
    )
    return constructor, arguments, *remainder


def _format_sort_key(item: object) -> str:
    """Return `repr(item)`, or an equivalent that does not depend on the order of nested sets."""
    if isinstance(item, frozenset):
        return repr(sorted(map(_format_sort_key, item)))
    return repr(list(map(_format_sort_key, item)) if isinstance(item, tuple) else item)


def _iterate_imports(code: CodeType, package: str | None) -> Iterator[str]:
    """Yield the modules that the import statements in `code` may load."""
    instructions = [item for item in dis.get_instructions(code) if item.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        if instruction.opname == "IMPORT_NAME":
            level, members = (item.argval for item in instructions[index - 2 : index])
            yield from expand_import("." * level + instruction.argval, members or (), package)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_imports(constant, package)
