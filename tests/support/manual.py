"""Reading the examples in the manual."""

import re

from tests.support.paths import PROJECT_DIRECTORY


def read_examples(page):
    blocks = re.findall(
        r"```python\n(.*?)```", (PROJECT_DIRECTORY / page).read_text(encoding="utf-8"), re.S
    )
    assert blocks
    return "\n".join(blocks)
