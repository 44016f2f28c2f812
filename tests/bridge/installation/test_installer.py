"""`pyimos netlogo install`, checked against a real NetLogo."""

import sys
import zipfile
from pathlib import Path

from pyimos_bridge.installation.jar import read_jar_metadata
from tests.support.bridge_commands import invoke_cli


def get_jvm_api_version():
    import jpype

    return str(jpype.JClass("org.nlogo.api.APIVersion").version())


def test_install_writes_api_version_that_netlogo_reports(netlogo, host, home):
    invoke_cli("netlogo", "install", "--to", "my extensions", "--netlogo", netlogo.home)
    jar_path = Path("my extensions/imos/imos.jar")
    with zipfile.ZipFile(jar_path) as jar:
        manifest = jar.read("META-INF/MANIFEST.MF").decode()
    host.open("template")  # starts the JVM
    assert (
        f"NetLogo-Extension-API-Version: {host.call_function(get_jvm_api_version)}\r\n" in manifest
    )
    assert read_jar_metadata(jar_path)["python"] == sys.executable
