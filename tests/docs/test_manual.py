"""The manual's examples run, its links resolve, and the API reference covers it."""

import pkgutil
import re
import runpy
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest

from tests.support.manual import read_examples
from tests.support.paths import DOCS_DIRECTORY, PROJECT_DIRECTORY

README = PROJECT_DIRECTORY / "README.md"
API_PAGE = DOCS_DIRECTORY / "reference" / "api.md"
PAGES = [README, PROJECT_DIRECTORY / "CONTRIBUTING.md", *sorted(DOCS_DIRECTORY.glob("*/*.md"))]


@pytest.mark.parametrize(
    ("page", "check"),
    [
        ("README.md", "planned['proclivity'].tail(1000).mean() > 2"),
        ("docs/guides/analysis.md", "lives['life'].nunique() == 5"),
        ("docs/guides/extending.md", "len(signal) == 4000 and len(result.trace) == 300"),
        ("docs/guides/imos.md", "action != previous and len(schemas) > 0"),
        ("docs/guides/planner.md", "planner.mode == 'planning'"),
        ("docs/guides/worlds.md", "list(by_phase.index) == [1, 2]"),
        ("docs/reference/criteria.md", "verdicts.loc['b.4', 'met']"),
        ("docs/reference/traces.md", "len(trace) == 3000"),
    ],
)
def test_page_examples_give_expected_result(page, check, home):
    namespace = {"__name__": "example"}
    exec(read_examples(page), namespace)
    plt.close("all")
    assert eval(check, namespace)


def test_netlogo_examples_record_trace(one_netlogo, home, monkeypatch):
    monkeypatch.setenv("NETLOGO_HOME", str(one_netlogo.home))
    code = read_examples("docs/guides/netlogo.md") + "print(len(trace))"
    output = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=200)
    assert output.split()[-1] == "1000"


def test_relative_links_resolve():
    broken_links = []
    for page in PAGES:
        text = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.S)
        for link in re.findall(r"\]\(([^:)]+)\)", text):
            target, _, anchor = link.partition("#")
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in list_anchors(path)):
                broken_links.append((page.name, link))
    assert broken_links == []


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_readme_links_to_every_page():
    readme = README.read_text(encoding="utf-8")
    paths = [page.relative_to(PROJECT_DIRECTORY).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path}" not in readme] == []


def test_api_reference_is_current():
    page = runpy.run_path(DOCS_DIRECTORY / "make_api.py")["render_page"]()
    assert API_PAGE.read_text(encoding="utf-8") == page, "run docs/make_api.py"


def test_api_reference_has_every_name_in_manual():
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES if page != API_PAGE)
    text = re.sub(r"from (pyimos\S*) import (.*)", qualify_imported_names, text)
    entry_point_groups = re.compile(r"pyimos\.(commands|engines|eyes|learners|rigs|worlds)$")
    names = {
        name
        for name in re.findall(r"\bpyimos(?:_bridge|_hardware)?(?:\.\w+)+", text)
        if not entry_point_groups.match(name) and pkgutil.resolve_name(name)
    }
    api_text = API_PAGE.read_text(encoding="utf-8")
    assert {"pyimos.run", "pyimos.senses.rigs.open_rig"} <= names
    api_text = api_text.replace("**`", "`pyimos.")  # members are listed as Class.member
    assert [name for name in names if not re.search(rf"`{name}\b", api_text)] == []


def qualify_imported_names(match):
    return " ".join(f"{match[1]}.{name}" for name in match[2].split(", "))


def test_ci_runs_readme_test_command():
    lines = README.read_text(encoding="utf-8").splitlines()
    command = next(line for line in lines if line.endswith("pytest"))
    assert command in (PROJECT_DIRECTORY / ".ci" / "run").read_text()
