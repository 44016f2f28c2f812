import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.netlogo import NetLogoHost, find_installed_netlogos

pytest_plugins = ["tests.support.browser"]

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):  # likewise under nohup
    signal.signal(signal.SIGHUP, signal.SIG_DFL)

NETLOGOS, SKIP_REASON = find_installed_netlogos()


@pytest.fixture(
    scope="session", params=NETLOGOS or [None], ids=lambda n: n.version if n else "none"
)
def netlogo(request):
    """Each real NetLogo on this computer."""
    if request.param is None:
        pytest.skip(SKIP_REASON)
    return request.param


@pytest.fixture(scope="session")
def one_netlogo():
    """The oldest NetLogo, for slow tests that do not depend on its version."""
    if not NETLOGOS:
        pytest.skip(SKIP_REASON)
    return NETLOGOS[-1]


@pytest.fixture(scope="session")
def hosts():
    started_hosts = {}

    def get_host(netlogo):
        if netlogo not in started_hosts:
            started_hosts[netlogo] = NetLogoHost(netlogo)
        return started_hosts[netlogo]

    yield get_host
    for started_host in started_hosts.values():
        started_host.stop()


@pytest.fixture
def host(netlogo, hosts):
    """A process that hosts the NetLogo, since one process can hold only one Java."""
    yield hosts(netlogo)
    hosts(netlogo).close_models()


@pytest.fixture(params=["jpype", "pipe"])
def transport(request):
    return request.param


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home and working directory, so that no test touches the user's own NetLogo files."""
    directory = tmp_path / "home"
    directory.mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, os.fspath(directory))
    monkeypatch.delenv("PYIMOS_PYTHON", raising=False)
    monkeypatch.chdir(tmp_path)
    return directory
