"""Splitting a file in Cassandra's POMDP format into statements, whose tokens know their line."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from pyimos.core.errors import InputError, format_value

KEYWORDS = ("discount", "values", "states", "actions", "observations", "start", "T", "O", "R")
_KEYWORDS_BY_LOWERCASE = {keyword.lower(): keyword for keyword in KEYWORDS}
_START_MODIFIERS = ("include", "exclude")


class Token(NamedTuple):
    text: str
    line: int


class PomdpSyntaxError(InputError):
    """A fault at `line`. The reader adds the file's name."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


class Statement(NamedTuple):
    """A keyword, with "start include" and "start exclude", and the tokens after its colon."""

    keyword: str
    line: int
    tokens: list[Token]


def iterate_statements(text: str) -> Iterator[Statement]:
    """Yield each statement as soon as it ends, so that a fault is reported without delay."""
    statement, tokens = None, list[Token]()
    for token in _iterate_tokens(text):
        if token.text == ":" and (match := _match_keyword(tokens, statement)):
            keyword, length = match
            line = tokens[-length].line
            del tokens[-length:]
            if statement is not None:
                yield statement
            elif tokens:
                raise _make_keyword_error(tokens[0])
            tokens = []
            statement = Statement(keyword, line, tokens)
            continue
        # Only T, O and R have further colons, and those follow their indices.
        if token.text == ":" and not (_is_table(statement) and _ends_with_index(tokens)):
            raise _make_keyword_error(tokens[-1] if tokens else token)
        tokens.append(token)
        if statement is None and len(tokens) > 2:
            raise _make_keyword_error(tokens[0])
    if statement is not None:
        yield statement
    elif tokens:
        raise _make_keyword_error(tokens[0])


def parse_number(token: Token, description: str, low: float, high: float) -> float:
    try:
        number = float(token.text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        hint = " Use a decimal point, and spaces between numbers." if "," in token.text else ""
        raise PomdpSyntaxError(
            token.line,
            f"{description} must be a number from {low:g} to {high:g}, "
            f"not {format_value(token.text)}.{hint}",
        )
    return number


def parse_count(token: Token) -> int | None:
    """Return the value of a non-negative integer, or None for any other token."""
    return int(token.text) if token.text.isdecimal() and len(token.text) < 20 else None


def _iterate_tokens(text: str) -> Iterator[Token]:
    for line_number, line in enumerate(re.split(r"\r\n|\r|\n", text), 1):
        for word in line.partition("#")[0].replace(":", " : ").split():
            yield Token(word, line_number)


def _is_table(statement: Statement | None) -> bool:
    return statement is not None and statement.keyword in ("T", "O", "R")


def _ends_with_index(tokens: list[Token]) -> bool:
    return len(tokens) == 1 or (len(tokens) > 1 and tokens[-2].text == ":")


def _match_keyword(tokens: list[Token], statement: Statement | None) -> tuple[str, int] | None:
    """Return the keyword that `tokens` end with and its number of tokens, if they do."""
    # An action or a state may be named like a keyword.
    if not tokens or (_is_table(statement) and _ends_with_index(tokens)):
        return None
    words = [token.text.lower() for token in tokens[-2:]]
    if words[0] == "start" and words[-1] in _START_MODIFIERS:
        return " ".join(words), 2
    keyword = _KEYWORDS_BY_LOWERCASE.get(words[-1])
    return None if keyword is None else (keyword, 1)


def _make_keyword_error(token: Token) -> PomdpSyntaxError:
    return PomdpSyntaxError(
        token.line,
        f"{format_value(token.text)} does not start a statement. Use one of "
        f"{', '.join(KEYWORDS)}, followed by a colon, or # for a comment.",
    )
