"""The Java side, with a JDK and no NetLogo."""

import re
import runpy
import shutil
import subprocess
import sys
import zipfile

import pytest

from pyimos_bridge.installation.jar import CLASSES_JAR
from tests.support.paths import PROJECT_DIRECTORY

EXTENSION_DIRECTORY = PROJECT_DIRECTORY / "bridge" / "extension"
FRAMING_TEST = EXTENSION_DIRECTORY / "test" / "imosbridge" / "FramingTest.java"

pytestmark = pytest.mark.skipif(not shutil.which("javac"), reason="No JDK: javac is not on PATH.")


def test_shipped_classes_match_java_source():
    build = runpy.run_path(EXTENSION_DIRECTORY / "build.py")
    with zipfile.ZipFile(CLASSES_JAR) as jar:
        if jar.comment.decode() != f"javac {build['get_javac_version']()}":
            pytest.skip(f"Only {jar.comment.decode()} gives the same bytes as were shipped.")
        shipped = {name: jar.read(name) for name in jar.namelist()}
    assert shipped == build["compile_classes"](), "Run python bridge/extension/build.py"
    assert all(name.startswith("imosbridge/") for name in shipped)


@pytest.fixture(scope="module")
def class_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("classes")
    subprocess.run(
        ["javac", "-sourcepath", EXTENSION_DIRECTORY / "src", "-d", directory, FRAMING_TEST],
        check=True,
    )
    return directory


@pytest.mark.parametrize(
    "case", re.findall(r"^  static void (\w+)\(\)", FRAMING_TEST.read_text(), re.M)
)
def test_java_framing_case_passes(case, class_directory):
    command = ["java", "-cp", class_directory, "imosbridge.FramingTest", case, sys.executable]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.returncode == 0, process.stderr[:2000]
