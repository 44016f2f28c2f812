"""`pyimos_bridge.NetLogo`: value conversion, threads, halting, forks, memory and exit."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import pyimos
import pyimos_bridge
from pyimos_bridge import NetLogoError
from tests.support.netlogo import USER_PACKAGE_PATH, write_model
from tests.support.operating_system import IS_WINDOWS, requires_sigterm

# "fault-injecting" prints, raises or sleeps as its outcome directs. Its intention is its PID.
SCRIPTED_LEARNER_CODE = """
globals [ result ]
to setup
  clear-all
  imos:create "fault-injecting" []
  imos:interaction "a" "t" 0
  set result imos:start
end
"""
LEARNER_PID_REPORTER = "first first imos:intention"
# Each tick hatches one turtle and kills another.
TURNOVER_CODE = """
turtles-own [ action outcome ]
to setup
  clear-all
  create-turtles 1 [
    imos:create "imos" []
    foreach ["t" "f"] [ name -> imos:interaction "a" name 1 imos:interaction "b" name -1 ]
  ]
  ask turtles [ hatch 3 [ imos:inherit myself ] ]
  reset-ticks
end
to go
  ask turtles with [ who > 0 ] [ set outcome one-of ["t" "f"] ]
  imos:step-all turtles with [ who > 0 ] outcome action
  ask turtle 0 [ hatch 1 [ imos:inherit myself ] ]
  ask min-one-of turtles with [ who > 0 ] [ who ] [ die ]
  tick
end
"""


def run_script(code, netlogo, *arguments, timeout=100):
    """Run `code` in a new Python that uses `netlogo`. A hang at exit raises TimeoutExpired."""
    environment = {"NETLOGO_HOME": str(netlogo.home), "PYTHONPATH": USER_PACKAGE_PATH}
    script = "import os, signal, sys, pyimos, pyimos_bridge\n" + textwrap.dedent(code)
    return subprocess.run(
        [sys.executable, "-c", script, *arguments],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def test_report_converts_netlogo_values(host):
    model = host.open("template")
    model.command("setup")
    values = model.report('(list [] 1.5 "é" true nobody [[1] "a"] turtle 0 turtles)')
    assert values == [[], 1.5, "é", True, None, [[1], "a"], "turtle 0", ["turtle 0"]]


def test_set_never_runs_value_or_variable_as_code(host, tmp_path):
    model = host.open(write_model(tmp_path, SCRIPTED_LEARNER_CODE))
    for value in ['" clear-all set result "', "\\n\n\\", [1e-7, 1e22, -3, [False, None]]]:
        model.set("result", value)
        assert model.report("result") == value
    with pytest.raises(pyimos.InputError, match="variable must be a NetLogo identifier"):
        model.set("result 1 clear-all", 1)


def test_open_report_and_closed_model_errors_name_cause(host, tmp_path):
    with pytest.raises(NetLogoError, match="Nothing named CLEAR-AL"):
        host.call_function(pyimos_bridge.NetLogo, write_model(tmp_path, "to setup clear-al end"))
    with pytest.raises(pyimos.InputError, match="Did you mean 'maze'"):
        host.call_function(pyimos_bridge.NetLogo, "mazes")
    model = host.open("template")
    with pytest.raises(NetLogoError, match="Division by zero"):
        model.report("1 / count turtles")
    model.close()
    with pytest.raises(NetLogoError, match="closed"):
        model.command("setup")
    with pytest.raises(NetLogoError, match="closed"):
        model.names()


def test_learner_and_learners_follow_live_turtles(host):
    model = host.open("template")
    model.command("setup repeat 100 [ go ]")
    assert model.learner(0).schema_count == model.report("[ imos:schema-count ] of turtle 0") > 0
    assert len(model.trace()) == 100
    model.command("create-turtles 2 ask turtle 2 [ imos:inherit turtle 0 ] imos:inherit turtle 0")
    assert sorted(model.learners()) == [0, 2]
    model.command("ask turtle 0 [ die ]")
    with pytest.raises(pyimos.InputError, match="No turtle"):
        model.learner(0)


def inspect_session():
    with pyimos_bridge.NetLogo("template") as model:
        model.command("clear-all setup repeat 5 [ go ]")
        agent = model.agent(0)
        return {
            "name": agent.name,
            "is_listed": model.agents() == [agent] and agent in model.session.agents.values(),
            "row_count": len(model.session.recording.recorder),
        }


def test_session_exposes_agents_and_recording(host):
    assert host.call_function(inspect_session) == {
        "name": "turtle 0",
        "is_listed": True,
        "row_count": 5,
    }


def run_workspaces_concurrently():
    """Return the outcomes of 12 runs with alternating seeds, and the number of leaked threads."""

    def run_model(index):
        with pyimos_bridge.NetLogo("template") as model, ThreadPoolExecutor(1) as executor:
            code = f"random-seed {index % 2} setup repeat 200 [ go ]"
            executor.submit(model.command, code).result()
            return "".join(model.trace()["outcome"])

    run_model(0)
    initial_thread_count = psutil.Process().num_threads()
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(run_model, range(12)))
    return outcomes, psutil.Process().num_threads() - initial_thread_count


def test_workspaces_are_independent_and_callable_from_any_thread(host):
    outcomes, leaked_thread_count = host.call_function(run_workspaces_concurrently)
    assert len(set(outcomes[::2])) == len(set(outcomes[1::2])) == 1
    assert outcomes[0] != outcomes[1]
    assert leaked_thread_count < 10


@pytest.mark.parametrize(
    ("last_statement", "expected_exit_code"),
    [
        ("pass", 0),
        ("model.close()", 0),
        ("model.report('1 / 0')", 1),
        ("sys.exit(3)", 3),
    ],
)
def test_python_exit_writes_complete_trace(
    last_statement, expected_exit_code, one_netlogo, transport, tmp_path
):
    script = f"""
        model = pyimos_bridge.NetLogo("template", transport={transport!r})
        model.command(f"setup imos:record {{pyimos_bridge.literal(sys.argv[1])}} repeat 7 [ go ]")
        {last_statement}
    """
    result = run_script(script, one_netlogo, tmp_path)
    assert result.returncode == expected_exit_code, result.stderr
    assert len(pyimos.read_trace(tmp_path)) == 7


@requires_sigterm
def test_jvm_started_from_thread_does_not_handle_sigterm(one_netlogo, home):
    script = """
        import threading, time
        thread = threading.Thread(target=pyimos_bridge.NetLogo, args=["template"])
        thread.start(), thread.join()
        os.kill(os.getpid(), signal.SIGTERM), time.sleep(20)
    """
    assert run_script(script, one_netlogo).returncode == -signal.SIGTERM


def test_extension_is_usable_after_halt(netlogo, transport, tmp_path):
    script = """
        import pathlib, threading, time
        model = pyimos_bridge.NetLogo(sys.argv[1], transport=sys.argv[2])
        pid_file = pathlib.Path(sys.argv[3])

        def interrupt_during_step():
            while not pid_file.exists():
                time.sleep(0.01)
            signal.raise_signal(signal.SIGINT)

        threading.Thread(target=interrupt_during_step).start()
        try:
            outcome = pyimos_bridge.literal(f"sleep 0.5 {pid_file}")
            model.command(f"setup loop [ set result (imos:next-action {outcome} 1) ]")
        except KeyboardInterrupt:
            print(model.report('(list imos:next-action "t" imos:has-learner? (imos:age > 1))'))
    """
    path = write_model(tmp_path, SCRIPTED_LEARNER_CODE)
    result = run_script(script, netlogo, path, transport, tmp_path / "learner.pid")
    assert result.stdout == "['a', True, True]\n", result.stderr


def test_halt_terminates_hanging_learner(one_netlogo, tmp_path):
    script = """
        import threading
        model = pyimos_bridge.NetLogo(sys.argv[1], transport="pipe")
        model.command("setup")
        outcome = pyimos_bridge.literal(f"sleep 999 {sys.argv[2]}")
        threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
        try:
            model.report(f"(imos:next-action {outcome} 1)")
        except KeyboardInterrupt:
            model.command("setup")
            print(model.report('imos:next-action "t"'))
    """
    path = write_model(tmp_path, SCRIPTED_LEARNER_CODE)
    result = run_script(script, one_netlogo, path, tmp_path / "learner.pid")
    assert result.stdout == "a\n", result.stderr


def test_killed_child_raises_runtime_error_and_setup_recovers(host, tmp_path):
    model = host.open(write_model(tmp_path, SCRIPTED_LEARNER_CODE), transport="pipe")
    for next_command in ('set result imos:next-action "t"', "setup"):
        model.command("setup")
        psutil.Process(int(model.report(LEARNER_PID_REPORTER))).kill()
        if next_command != "setup":
            with pytest.raises(NetLogoError, match=rf"code {15 if IS_WINDOWS else 137}.*Run setup"):
                model.command(next_command)
        model.command("setup")
        assert model.report('imos:next-action "t"') == "a"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This platform has no os.fork.")
def test_process_pool_works_with_spawn_and_explains_fork_failure(one_netlogo):
    script = """
        import functools, multiprocessing
        run_life = functools.partial(pyimos.run, "corridor", "imos", 20, engine="netlogo")
        run_life(0)
        for start_method in ("spawn", "fork"):
            with multiprocessing.get_context(start_method).Pool(1) as pool:
                try:
                    print(len(pool.apply(run_life, [1])))
                except pyimos_bridge.NetLogoError as error:
                    print(error)
    """
    spawn_output, fork_output = run_script(script, one_netlogo).stdout.splitlines()
    assert spawn_output == "20"
    assert 'get_context("spawn")' in fork_output


def measure_memory_megabytes(path, transport, code):
    """Return the memory use of the learners' process after each of four runs of `code`."""
    with pyimos_bridge.NetLogo(path, transport=transport, record=False) as model:
        model.command(
            'setup imos:create "fault-injecting" [] imos:interaction "a" "t" 0 let a imos:start'
        )
        process = psutil.Process(int(model.report(LEARNER_PID_REPORTER)))
        byte_counts = []
        for _ in range(4):
            model.command(code)
            gc.collect()
            # In process, Java's heap dominates the resident size, so count Python's blocks.
            in_process = process.pid == os.getpid()
            byte_counts.append(
                sys.getallocatedblocks() * 100 if in_process else process.memory_info().rss
            )
        return [byte_count / 1e6 for byte_count in byte_counts]


@pytest.mark.parametrize(
    "code",
    ["repeat 250 [ setup repeat 10 [ go ] ]", "repeat 25000 [ go ]"],
    ids=["1,000 runs", "100,000 ticks of births and deaths"],
)
def test_memory_use_does_not_grow(code, one_netlogo, hosts, transport, tmp_path):
    path = write_model(tmp_path, TURNOVER_CODE)
    megabytes = hosts(one_netlogo).call_function(measure_memory_megabytes, path, transport, code)
    assert max(megabytes) - megabytes[0] < 5, megabytes
