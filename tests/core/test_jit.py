"""The on-disk cache of compiled kernels."""

import os
import subprocess
import sys

import numpy as np

from pyimos.core.jit import compile_kernel

KERNEL_MODULE = """
from pyimos.core.jit import compile_kernel
{imports}

@compile_kernel
def {name}(x):
    return {expression}
"""
CALLER_SCRIPT = """
from outer import call_outer
print(call_outer(21), sum(call_outer.stats.cache_hits.values()))
"""


def write_kernel_module(directory, module_name, expression, imports=""):
    source = KERNEL_MODULE.format(
        name=f"call_{module_name}", expression=expression, imports=imports
    )
    (directory / f"{module_name}.py").write_text(source)


def run_outer_kernel(directory, **variables):
    """Return the result and the cache hit count of `outer.call_outer(21)` in a new process."""
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", CALLER_SCRIPT], cwd=directory, env=environment | variables
    )
    return tuple(map(int, output.split()))


def test_second_process_loads_kernel_from_cache(tmp_path):
    write_kernel_module(tmp_path, "outer", "2 * x")
    assert [run_outer_kernel(tmp_path) for _ in range(2)] == [(42, 0), (42, 1)]


def test_kernel_runs_without_writable_cache_directory(tmp_path):
    write_kernel_module(tmp_path, "outer", "2 * x")
    # A file in place of each cache directory blocks root too, which permissions would not.
    blocked_path = tmp_path / "__pycache__"
    blocked_path.touch()
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked_path))
    assert run_outer_kernel(tmp_path, **variables) == (42, 0)
    assert not list(tmp_path.rglob("*.nbi"))


def test_change_in_imported_kernel_invalidates_cache(tmp_path):
    write_kernel_module(tmp_path, "outer", "call_middle(x)", "from middle import call_middle")
    write_kernel_module(tmp_path, "middle", "call_inner(x)", "from inner import call_inner")
    write_kernel_module(tmp_path, "inner", "2 * x")
    assert [run_outer_kernel(tmp_path) for _ in range(2)] == [(42, 0), (42, 1)]

    write_kernel_module(tmp_path, "inner", "10 * x")
    assert run_outer_kernel(tmp_path) == (210, 0)

    write_kernel_module(tmp_path, "middle", "call_inner(x) + 1", "from inner import call_inner")
    assert run_outer_kernel(tmp_path) == (211, 0)


def test_division_by_zero_returns_infinity(monkeypatch, tmp_path):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    assert compile_kernel(lambda x: 1 / x)(0.0) == np.inf
