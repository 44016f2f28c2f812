"""Directories that are laid out as NetLogo's and Java's installers do it. Nothing in them runs."""

import zipfile

ELF_MAGIC, MACH_O_MAGIC = b"\x7fELF" + bytes(14), b"\xcf\xfa\xed\xfe"
PE_MAGIC = b"MZ" + bytes(58) + b"\x40\0\0\0PE\0\0"
LIBRARY_HEADERS = {
    ("linux", "x86_64"): ELF_MAGIC + b"\x3e\0",
    ("linux", "x86"): ELF_MAGIC + b"\x03\0",
    ("darwin", "x86_64"): MACH_O_MAGIC + b"\x07\0\0\x01",
    ("darwin", "arm64"): MACH_O_MAGIC + b"\x0c\0\0\x01",
    ("win32", "x86_64"): PE_MAGIC + b"\x64\x86",
    ("win32", "x86"): PE_MAGIC + b"\x4c\x01",
}
LIBRARY_PATHS = {
    "linux": "lib/server/libjvm.so",
    "darwin": "lib/server/libjvm.dylib",
    "win32": "bin/server/jvm.dll",
}


def create_file(path, data=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755)
    return path


def create_fake_netlogo(parent, version, api_version="6.1", jar_directory="lib/app"):
    home = parent / f"NetLogo {version}"
    java_17_class_header = bytes(7) + bytes([17 + 44])
    string_constant = bytes([1, 0, len(api_version)]) + api_version.encode()
    with zipfile.ZipFile(create_file(home / jar_directory / f"netlogo-{version}.jar"), "w") as jar:
        jar.writestr("version.txt", f"NetLogo {version}\n")
        jar.writestr("org/nlogo/api/APIVersion$.class", java_17_class_header + string_constant)
    return home


def create_fake_java(root, version, system="linux", architecture="x86_64", has_executable=True):
    """Return Java's home, which on macOS is inside the bundle `root`."""
    home = root / "Contents/Home" if system == "darwin" else root
    create_file(home / LIBRARY_PATHS[system], LIBRARY_HEADERS[system, architecture])
    create_file(home / "release", f'JAVA_VERSION="{version}"\n'.encode())
    if system == "darwin":
        create_file(home / "lib/libjli.dylib")
        create_file(root / "Contents/MacOS/libjli.dylib")
    if has_executable:
        create_file(home / "bin" / ("java.exe" if system == "win32" else "java"))
    return home


def create_official_netlogo(parent, version, system, architecture):
    """Return NetLogo's home, its Java's home and its launcher, as it is packaged."""
    is_linux, is_windows = system == "linux", system == "win32"
    api_version = "6.1" if version < "7" else version[:3]
    home = create_fake_netlogo(parent, version, api_version, "lib/app" if is_linux else "app")
    if system == "darwin":
        zipfile.ZipFile(home / "app/netlogo-mac-app.jar", "w").close()
    runtime = home / ("lib/runtime" if is_linux else "runtime")
    java_home = create_fake_java(runtime, "17.0.8", system, architecture, version >= "7.0.4")
    launcher_name = "NetLogo_Console" if is_linux or version < "7.1" else "NetLogo Console"
    return home, java_home, create_file(home / f"{launcher_name}{'.exe' * is_windows}")
