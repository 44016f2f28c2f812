"""The location of errors, and the cause of a model that does not open, in a real NetLogo."""

import re

import pytest

import pyimos_bridge
from pyimos_bridge import NetLogoError
from tests.support.netlogo import MODEL_SECTION_SEPARATOR, build_plot_widget, write_model
from tests.support.paths import DATA_DIRECTORY

MAIN_CODE = """__includes [ "library/outer.nls" ]
; 🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢🐢
to-report invert [ x ]
  report 1 / x
end
to run-text run "__ignore 1 / count links" end
to-report recurse report 1 + recurse end"""
INNER_CODE = """

to fail-in-lambda
  foreach [ 0 ] [ x ->
    ask patch 0 0 [ set pcolor item 1 (list x) ] ]
end"""
RUNTIME_LOCATIONS = {
    "__ignore invert 0": "zero. (observer in INVERT, line 5 of model.nlogo)",
    "create-turtles 1 [ move ]": "(turtle 0 in INVERT, line 5 of model.nlogo, called by MOVE)",
    "fail-in-lambda": "(patch 0 0 in FAIL-IN-LAMBDA, line 5 of inner.nls)",
    "create-turtles 1 [ stumble ]": "(turtle 1 in STUMBLE, line 3 of outer.nls)",
    "run-text": "zero. (observer in RUN-TEXT)",
    "__ignore recurse": "(observer in RECURSE, line 8 of model.nlogo)",
    "ask patch 0 0 [ __ignore 1 / pxcor ]": "zero. (run by patch 0 0)",
    "__ignore 1 / count links": "Division by zero.",
}


def write_model_with_includes(directory, inner_code=INNER_CODE, newline="\n"):
    (directory / "library").mkdir()
    outer_code = '__includes [ "library/inner.nls" ] ; año\nto move forward invert 0 end'
    outer_code += "\nto stumble forward 1 / count links end"
    (directory / "library/outer.nls").write_text(outer_code, "cp1252", newline=newline)
    (directory / "library/inner.nls").write_text(inner_code, "utf-8", newline=newline)
    model = write_model(directory, MAIN_CODE)
    model.write_text(model.read_text("utf-8"), "utf-8", newline=newline)
    return model


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_runtime_error_has_agent_procedure_line_and_file(newline, host, tmp_path):
    model = host.open(write_model_with_includes(tmp_path, newline=newline))
    for command, location in RUNTIME_LOCATIONS.items():
        with pytest.raises(NetLogoError, match=f"{re.escape(location)}$"):
            model.command(command)


@pytest.mark.parametrize(
    ("inner_code", "message"),
    [
        (INNER_CODE.replace("item", "itme"), "ITME .* (FAIL-IN-LAMBDA, line 5 of inner.nls)"),
        ("\nglobals [ 1 ]", "(declarations, line 2 of inner.nls)"),
        ("to a end\nto-report b [ x x ] report 1 end", "(B, line 2 of inner.nls)"),
        ("to a end\nto move end", "(MOVE, line 2 of inner.nls)"),
        ("extensions [ no-such ]", "no-such.*line 1 of inner.nls) Install it"),
        ("\ufeff" + INNER_CODE, "inner.nls starts with a byte order mark"),
    ],
)
def test_compile_error_has_procedure_line_and_file(inner_code, message, host, tmp_path):
    model = write_model_with_includes(tmp_path, inner_code, newline="\r\n")
    with pytest.raises(NetLogoError, match=re.sub(r"[()]", r"\\\g<0>", message)):
        host.call_function(pyimos_bridge.NetLogo, model)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text.rstrip().encode(), "no final newline.*Add one"),
        (lambda text: text.encode("cp1252", "replace"), "not UTF-8.*line 2 has the byte 0xf1"),
        (lambda text: text.encode("utf-16"), "not UTF-8"),
        (lambda text: text.encode("utf-8-sig"), "byte order mark.*Save it"),
        (lambda text: text.partition(MODEL_SECTION_SEPARATOR)[0].encode(), "truncated"),
        (lambda text: text.replace("NetLogo 6.4.0", "NetLogo 4.1").encode(), "To convert it"),
        (lambda text: text.replace("NetLogo 6.4.0", "NetLogo 9.0.0").encode(), "is newer than"),
    ],
)
def test_model_that_does_not_open_gets_cause_and_remedy(corrupt, message, host, tmp_path):
    model = write_model(tmp_path, "; año")
    model.write_bytes(corrupt(model.read_text("utf-8")))
    with pytest.raises(NetLogoError, match=message):
        host.call_function(pyimos_bridge.NetLogo, model)


def test_nlogox_error_has_line_of_code_tab(netlogo, host, tmp_path):
    if netlogo.release < (7,):
        pytest.skip("Only NetLogo 7 opens .nlogox files.")
    text = (DATA_DIRECTORY / "small.nlogox").read_text("utf-8")
    code = "<code>to-report invert [ x ]\n  if x &lt; 0 [ report 0 ]\n  report 1 / x\nend</code>"
    model = tmp_path / "model.nlogox"
    model.write_text(re.sub(r"(?s)<code>.*</code>", code, text), "utf-8")
    with pytest.raises(NetLogoError, match=r"INVERT, line 3 of model\.nlogox"):
        host.open(model).report("invert 0")
    model.write_text(text[:-20], "utf-8")
    with pytest.raises(NetLogoError, match="invalid XML"):
        host.call_function(pyimos_bridge.NetLogo, model)


def test_model_with_stale_plot_runs_and_reports_extension_values(host, tmp_path):
    widgets = [build_plot_widget("stale", "plot count rabbits")]
    model = host.open(write_model(tmp_path, "", extensions="matrix table array", widgets=widgets))
    model.command("reset-ticks tick")
    assert model.report("matrix:from-row-list [[1 2] [3 1e-9]]") == [[1, 2], [3, 1e-9]]
    assert model.report('table:from-list [["a" 1] [2 [true]]]') == [["a", 1], [2, [True]]]
    assert model.report("array:from-list (list 1 patch 0 0)") == [1, "patch 0 0"]
