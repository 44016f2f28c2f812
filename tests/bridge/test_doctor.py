"""`pyimos doctor` with a real NetLogo."""

from pyimos_bridge.installation.jar import get_jar_path, write_jar
from tests.support.bridge_commands import invoke_cli


def assert_doctor_reports_only(expected_message):
    result = invoke_cli("doctor")
    assert result.exit_code == 1
    error_lines = [line for line in result.stdout.splitlines() if line.startswith("ERROR")]
    assert len(error_lines) == 1
    assert expected_message in error_lines[0]


def test_doctor_reports_each_extension_error_and_passes_after_install(
    one_netlogo, home, monkeypatch
):
    monkeypatch.setenv("NETLOGO_HOME", str(one_netlogo.home))
    extensions_directory = one_netlogo.user_extensions
    jar = get_jar_path(extensions_directory)
    with monkeypatch.context() as patch:
        patch.setattr("pyimos_bridge.doctor.HOSTING_PROBE_SCRIPT", "")  # skips starting a JVM
        assert_doctor_reports_only(f"or {jar}. Run `pyimos netlogo install`")
        write_jar(extensions_directory, "5.0")
        assert_doctor_reports_only("from another version")
        write_jar(extensions_directory, one_netlogo.api_version, python="/missing/python")
        assert_doctor_reports_only("/missing/python, failed to run")
        write_jar(extensions_directory, one_netlogo.api_version)
        # Another release, whose internal modules have other paths.
        (home / "pyimos.py").write_text('__version__ = "0.0.1"')
        patch.setenv("PYTHONPATH", str(home))
        assert_doctor_reports_only("has another version of pyimos")
        jar.write_text("the extension of 2011")
        assert_doctor_reports_only("third-party")
    assert "imos.old" in invoke_cli("netlogo", "install").stdout
    assert jar.with_suffix(".old").read_text() == "the extension of 2011"
    result = invoke_cli("doctor")
    assert result.exit_code == 0, result.stdout
    assert "(the default)" in result.stdout
    assert "Python ran a model in it" in result.stdout
