import re

from pyimos_bridge.primitives.registry import load_primitives
from tests.support.paths import DOCS_DIRECTORY


def test_reference_page_lists_exactly_the_registered_primitives():
    page = (DOCS_DIRECTORY / "reference" / "primitives.md").read_text()
    assert set(re.findall(r"^### imos:(\S+)", page, re.M)) == set(load_primitives())
