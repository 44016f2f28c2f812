"""Converting the Java objects that NetLogo reports to Python values."""

from typing import Any

import jpype

from pyimos.core.errors import InputError
from pyimos_bridge.host.error_messages import ErrorReport, decode_error_report
from pyimos_bridge.host.literals import parse_literals


def convert_java_error(error: Any) -> ErrorReport:
    return decode_error_report(str(jpype.JClass("imosbridge.Errors").encode(error)))


def convert_netlogo_value(value: Any) -> Any:
    """Return a number, boolean, string, list or None. An agent becomes its name."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, jpype.JClass("java.lang.Boolean")):
        return bool(value)
    if isinstance(value, jpype.JClass("org.nlogo.core.LogoList")):
        return [convert_netlogo_value(item) for item in value.toJava().toArray()]
    if isinstance(value, jpype.JClass("org.nlogo.api.AgentSet")):
        return [str(agent) for agent in value.agents()]
    if isinstance(value, jpype.JClass("org.nlogo.core.ExtensionObject")):
        return _convert_extension_object(value)
    is_dead = isinstance(value, jpype.JClass("org.nlogo.api.Agent")) and value.id() < 0
    return (
        None if is_dead or isinstance(value, jpype.JClass("org.nlogo.core.Nobody$")) else str(value)
    )


def list_lowercase_names(scala_collection: Any) -> list[str]:
    # The collection's type differs between NetLogo versions, but every one has mkString.
    return str(scala_collection.mkString(" ")).lower().split()


def _convert_extension_object(value: Any) -> Any:
    """Return a table, an array or a matrix as lists, and the rest as BehaviorSpace's text."""
    if isinstance(value, jpype.JClass("java.util.Map")):
        return [list(map(convert_netlogo_value, (key, value.get(key)))) for key in value.keySet()]
    if isinstance(value, jpype.JClass("java.util.List")):
        return [convert_netlogo_value(item) for item in value.toArray()]
    try:
        match parse_literals(str(value.dump(True, False, False))):
            case [list() as items]:
                return items
    except InputError:
        pass
    return str(jpype.JClass("org.nlogo.api.Dump").logoObject(value))
