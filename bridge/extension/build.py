"""Compile the extension into the classes that pyimos ships: python bridge/extension/build.py

It needs a JDK and no NetLogo. `signatures/` declares the few members of NetLogo that the
extension calls; they are compiled against and left out of the jar.
"""

import subprocess
import tempfile
import zipfile
from pathlib import Path

EXTENSION_DIRECTORY = Path(__file__).parent
CLASSES_JAR = EXTENSION_DIRECTORY.parent / "pyimos_bridge" / "imos-classes.jar"


def get_javac_version() -> str:
    """Return the compiler's major version, on which the class files' bytes depend."""
    output = subprocess.run(
        ["javac", "-version"], capture_output=True, text=True, check=True
    ).stdout
    return output.split()[1].split(".")[0]


def compile_classes() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as directory:
        options = ["--release", "11", "-implicit:none", "-Xlint:all,-serial,-options", "-Werror"]
        paths = ["-sourcepath", EXTENSION_DIRECTORY / "signatures", "-d", directory]
        sources = sorted((EXTENSION_DIRECTORY / "src").rglob("*.java"))
        subprocess.run(["javac", *options, *paths, *sources], check=True)
        return {
            path.relative_to(directory).as_posix(): path.read_bytes()
            for path in sorted(Path(directory).rglob("*.class"))
        }


def main() -> None:
    classes = compile_classes()
    with zipfile.ZipFile(CLASSES_JAR, "w") as jar:
        jar.comment = f"javac {get_javac_version()}".encode()
        for name, data in classes.items():
            jar.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
