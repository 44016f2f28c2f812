"""The data that the reader drops or finds ambiguous, and the warning that reports it."""

from pyimos.core.errors import format_value

TRUNCATED = "The file is cut short. Dropped the incomplete end of its last row, {example}."
NO_DATA = "The file ends before its measurements, after the row {example}."
FOREIGN = "Dropped {count:,} row(s) that BehaviorSpace did not write so, the first being {example}."
EXTRA_CELLS = "Dropped the cells beside the results in {count:,} row(s), the first being {example}."
ERROR_CELLS = "{count:,} cell(s) hold an error such as {example}, and are read as missing."
SHORT_RUNS = "{count:,} run(s), the first being run {example}, have fewer rows than they had steps."
DUPLICATES = "{count:,} row(s), the first in run {example}, repeat a run and step. All are kept."
AMBIGUOUS = "{count:,} column(s) of numbers are read as text, for a cell such as {example}."
AMBIGUOUS_ITEMS = "{count:,} list item(s), such as {example}, are ambiguous and are read as text."
UNREAD_SOURCES = "Skipped {count:,} later sheet(s) or member(s) with results, such as {example}."
LOSSLESS_ISSUES = (DUPLICATES, AMBIGUOUS, AMBIGUOUS_ITEMS)
ParseIssues = list[tuple[str, int, object]]  # message template, count, first example


class BehaviorSpaceWarning(UserWarning):
    """A BehaviorSpace file is truncated or ambiguous, or has errors, extra rows or extra cells."""


def format_issues(issues: ParseIssues) -> dict[str, str]:
    """Return one message for each template in `issues`, in order of first occurrence."""
    messages: dict[str, str] = {}
    for template, _, example in issues:
        if template not in messages:
            total = sum(count for other, count, _ in issues if other == template)
            messages[template] = template.format(count=total, example=format_value(example))
    return messages
