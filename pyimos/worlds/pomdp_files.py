"""Reading the tables of a file in Cassandra's POMDP format."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pyimos.core.arrays import BoolArray, Float64Array
from pyimos.core.errors import InputError, format_value
from pyimos.core.files import PathLike, read_text_limited
from pyimos.core.interactions import MAX_PROCLIVITY
from pyimos.worlds.pomdp_syntax import (
    PomdpSyntaxError,
    Statement,
    Token,
    iterate_statements,
    parse_count,
    parse_number,
)

MAX_BYTES = 20 * 10**6
MAX_NAMES = 10_000  # of states, of actions and of observations
MAX_TABLE_ENTRIES = 20 * 10**6
MAX_ASSIGNED_ENTRIES = 500 * 10**6  # in all statements, since a wildcard assigns many at once
PROBABILITY_TOLERANCE = 1e-3

NAME_KEYWORDS = ("states", "actions", "observations")
TABLE_AXES = {
    "T": ("actions", "states", "states"),
    "O": ("actions", "states", "observations"),
    "R": ("actions", "states", "states", "observations"),
}


class Pomdp(NamedTuple):
    """The contents of a file. `rewards` has length 1 along each axis that it does not depend on."""

    states: list[str]
    actions: list[str]
    observations: list[str]
    start: Float64Array
    transitions: Float64Array  # shape (action, state, next state)
    emissions: Float64Array  # shape (action, next state, observation)
    rewards: Float64Array  # shape (action, state, next state, observation)


def read_pomdp(path: PathLike) -> Pomdp:
    """Read a file. The error for a malformed one gives the line."""
    path = Path(path).expanduser()
    if not path.exists():
        raise InputError(f"There is no POMDP file {path}.")
    text = read_text_limited(path, MAX_BYTES, "a POMDP")
    reader = _PomdpReader()
    try:
        for statement in iterate_statements(text):
            reader.apply_statement(statement)
        return reader.build_pomdp()
    except PomdpSyntaxError as error:
        raise InputError(f"{path}, {error}") from None


class _NameList:
    """The states, actions or observations, which a statement gives by name or by index."""

    def __init__(self, statement: Statement) -> None:
        self.keyword, tokens = statement.keyword, statement.tokens
        count = parse_count(tokens[0]) if len(tokens) == 1 else None
        if not 0 < (size := len(tokens) if count is None else count) <= MAX_NAMES:
            raise PomdpSyntaxError(
                statement.line, f"there must be 1 to {MAX_NAMES:,} {self.keyword}, not {size:,}."
            )
        self.names = [token.text for token in tokens] if count is None else [*map(str, range(size))]
        self._indices: dict[str, int] = {}
        for index, name in enumerate(self.names):
            if self._indices.setdefault(name, index) != index or name == "*":
                problem = "is the wildcard" if name == "*" else "occurs twice"
                raise PomdpSyntaxError(
                    tokens[index].line, f"{format_value(name)} in {self.keyword} {problem}."
                )
        self._caseless_indices = {name.casefold(): index for name, index in self._indices.items()}
        if len(self._caseless_indices) < size:
            self._caseless_indices.clear()

    def find_slice(self, token: Token) -> slice:
        if token.text == "*":
            return slice(None)
        index = self._indices.get(token.text, self._caseless_indices.get(token.text.casefold()))
        if index is None and ((index := parse_count(token)) is None or index >= len(self.names)):
            raise PomdpSyntaxError(
                token.line,
                f"{format_value(token.text)} is not one of the {self.keyword} "
                f"{format_value(self.names)}, an index below {len(self.names)}, or *.",
            )
        return slice(index, index + 1)


class _PomdpReader:
    def __init__(self) -> None:
        self._names: dict[str, _NameList] = {}
        self._header_lines: dict[str, int] = {}
        self._reward_sign = 1
        self._start: Float64Array | None = None
        self._tables: dict[str, Float64Array] = {}
        self._row_lines: dict[str, Float64Array] = {}  # the last line that set each row, or 0
        self._assigned_count = 0
        self._last_line = 1

    def apply_statement(self, statement: Statement) -> None:
        keyword, self._last_line, tokens = statement
        if keyword in TABLE_AXES:
            self._assign_entries(statement)
            return
        name = keyword.split()[0]
        if name in self._header_lines:
            raise PomdpSyntaxError(
                statement.line, f"{name} was already given in line {self._header_lines[name]}."
            )
        self._header_lines[name] = statement.line
        if keyword in NAME_KEYWORDS:
            self._names[keyword] = _NameList(statement)
        elif name == "start":
            self._start = self._parse_start(statement)
        elif keyword == "discount":
            self._require_count(statement, tokens, 1)
            parse_number(tokens[0], "discount", 0, 1)
        else:
            value = " ".join(token.text for token in tokens)
            if value.lower() not in ("reward", "cost"):
                raise PomdpSyntaxError(
                    statement.line, f"values must be reward or cost, not {format_value(value)}."
                )
            self._reward_sign = 1 if value.lower() == "reward" else -1

    def build_pomdp(self) -> Pomdp:
        self._allocate_tables(self._last_line, "the end of the file")
        start, tables = self._get_start(), self._tables
        # Published files leave out rows that cannot occur, so only the others are validated.
        states = np.flatnonzero(start).tolist()
        is_reached = start > 0
        is_emitted = np.zeros(tables["O"].shape[:2], np.bool_)
        for state in states:  # breadth-first: the body appends to `states`
            is_next = tables["T"][:, state] > 0
            is_emitted |= is_next
            states += np.flatnonzero(is_next.any(axis=0) & ~is_reached).tolist()
            is_reached |= is_next.any(axis=0)
        self._normalize_rows("T", np.broadcast_to(is_reached, is_emitted.shape))
        self._normalize_rows("O", is_emitted)
        return Pomdp(
            self._names["states"].names,
            self._names["actions"].names,
            self._names["observations"].names,
            start,
            tables["T"],
            tables["O"],
            self._reward_sign * tables["R"] + 0.0,  # never -0.0
        )

    def _get_names(self, keyword: str, line: int, user: str) -> _NameList:
        if keyword not in self._names:
            raise PomdpSyntaxError(line, f"'{keyword}:' must come before {user}.")
        return self._names[keyword]

    def _get_start(self) -> Float64Array:
        state_count = len(self._names["states"].names)
        return np.full(state_count, 1 / state_count) if self._start is None else self._start

    def _parse_start(self, statement: Statement) -> Float64Array:
        states, tokens = self._get_names("states", statement.line, "start"), statement.tokens
        weights = np.zeros(len(states.names))
        texts = [token.text.lower() for token in tokens]
        is_vector = not all(text[0].isalpha() or text == "*" for text in texts) and (
            len(tokens) > 1 or parse_count(tokens[0]) is None or texts == ["1"] * len(weights)
        )
        if statement.keyword == "start" and texts == ["uniform"]:
            weights[:] = 1
        elif statement.keyword == "start" and is_vector:
            self._require_count(statement, tokens, len(weights))
            weights[:] = [parse_number(token, "a probability", 0, 1) for token in tokens]
            if abs(weights.sum() - 1) > PROBABILITY_TOLERANCE:
                raise PomdpSyntaxError(
                    statement.line, f"the probabilities of start sum to {weights.sum():g}, not 1."
                )
        else:
            for token in tokens:
                weights[states.find_slice(token)] = 1
            if statement.keyword == "start exclude":
                weights = 1 - weights
            if not weights.any():
                raise PomdpSyntaxError(statement.line, f"{statement.keyword} leaves no state.")
        return weights / float(weights.sum())

    def _allocate_tables(self, line: int, user: str) -> None:
        if self._tables:
            return
        for keyword in ("T", "O"):
            shape = [len(self._get_names(axis, line, user).names) for axis in TABLE_AXES[keyword]]
            _validate_table_size(keyword, shape, self._header_lines[TABLE_AXES[keyword][-1]])
            self._tables[keyword], self._row_lines[keyword] = np.zeros(shape), np.zeros(shape[:2])
        self._tables["R"] = np.zeros((1, 1, 1, 1))

    def _assign_entries(self, statement: Statement) -> None:
        keyword, line, tokens = statement
        self._allocate_tables(line, keyword)
        axes = [self._names[axis] for axis in TABLE_AXES[keyword]]
        index_count = 1 + sum(token.text == ":" for token in tokens[:9])
        min_count = len(axes) - 2
        if not min_count <= index_count <= len(axes) or len(tokens) < 2 * index_count - 1:
            raise PomdpSyntaxError(
                line,
                f"{keyword} takes {min_count} to {len(axes)} indices between colons, and then its "
                f"values. The indices are {', '.join(TABLE_AXES[keyword])}.",
            )
        key = tuple(map(_NameList.find_slice, axes, tokens[: 2 * index_count : 2]))
        shape = [len(axis.names) for axis in axes]
        value_tokens = tokens[2 * index_count - 1 :]
        values = self._parse_values(statement, value_tokens, shape[index_count:])
        if keyword == "R":
            self._expand_rewards(key, shape, line)
        else:
            row_tokens = value_tokens[:: shape[-1]]
            self._row_lines[keyword][key[:2]] = [token.line for token in row_tokens]
        entries = self._tables[keyword][key]
        self._assigned_count += entries.size
        if self._assigned_count > MAX_ASSIGNED_ENTRIES:
            raise PomdpSyntaxError(
                line, f"the statements assign more than {MAX_ASSIGNED_ENTRIES:,} entries."
            )
        entries[:] = values

    def _parse_values(
        self, statement: Statement, tokens: list[Token], shape: list[int]
    ) -> Float64Array:
        keyword = statement.keyword
        word = tokens[0].text.lower() if len(tokens) == 1 and keyword != "R" and shape else None
        if word == "uniform":
            return np.full(shape[-1], 1 / shape[-1])
        if word == "identity" and len(shape) == 2 and shape[0] == shape[1]:
            return np.eye(shape[0])
        if word == "reset" and keyword == "T":
            return self._get_start()
        if keyword == "R":
            limits = "a reward", -MAX_PROCLIVITY, MAX_PROCLIVITY
        else:
            limits = "a probability", 0, 1
        numbers = [parse_number(token, *limits) for token in tokens]
        self._require_count(statement, tokens, math.prod(shape))
        return np.reshape(numbers, shape)

    def _expand_rewards(self, key: tuple[slice, ...], full_shape: list[int], line: int) -> None:
        """Give the reward table each axis that the statement with `key` distinguishes."""
        rewards = self._tables["R"]
        shape = [
            rewards.shape[axis] if key[axis : axis + 1] == (slice(None),) else size
            for axis, size in enumerate(full_shape)
        ]
        if tuple(shape) != rewards.shape:
            _validate_table_size("R", shape, line)
            self._tables["R"] = np.broadcast_to(rewards, shape).copy()

    def _normalize_rows(self, keyword: str, is_used: BoolArray) -> None:
        table = self._tables[keyword]
        totals = table.sum(axis=2)
        for action, state in np.argwhere(is_used & (abs(totals - 1) > PROBABILITY_TOLERANCE))[:1]:
            line = int(self._row_lines[keyword][action, state])
            row = (
                f"action {format_value(self._names['actions'].names[action])} and "
                f"state {format_value(self._names['states'].names[state])}"
            )
            if not line:
                raise PomdpSyntaxError(
                    self._last_line, f"the file ends with no {keyword} statement for {row}."
                )
            raise PomdpSyntaxError(
                line,
                f"the probabilities of {keyword} for {row} sum to {totals[action, state]:g}, "
                "not 1.",
            )
        table /= np.where(totals > 0, totals, 1)[:, :, None]
        if keyword == "T":
            table *= is_used[:, :, None]

    @staticmethod
    def _require_count(statement: Statement, tokens: list[Token], count: int) -> None:
        if len(tokens) != count:
            raise PomdpSyntaxError(
                tokens[count].line if len(tokens) > count else statement.line,
                f"the {statement.keyword} statement of line {statement.line} needs {count:,} "
                f"number{'s' * (count != 1)}, not {len(tokens):,}.",
            )


def _validate_table_size(keyword: str, shape: list[int], line: int) -> None:
    if math.prod(shape) > MAX_TABLE_ENTRIES:
        raise PomdpSyntaxError(
            line,
            f"{keyword} would have {' × '.join(f'{size:,}' for size in shape)} entries, "
            f"over the limit of {MAX_TABLE_ENTRIES:,}.",
        )
