"""Reading BehaviorSpace's two layouts, table and spreadsheet, into a data frame."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import compress, groupby, islice, takewhile
from typing import Any

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from pyimos.behaviorspace import parse_issues
from pyimos.behaviorspace.cells import CellParser
from pyimos.behaviorspace.header import REPORTER, RUN, STEP, TITLE_REGEX, FileHeader
from pyimos.behaviorspace.parse_issues import ParseIssues
from pyimos.behaviorspace.rows import BLOCK_BYTES, Row, split_rows
from pyimos.behaviorspace.unfinished_runs import find_unfinished_runs
from pyimos.core.errors import InputError, format_value
from pyimos.traces.csv_summary_rows import find_summary_names, find_summary_values

MAX_THREADS = 8
BATCH_CELLS = 2**18
METADATA_ROW_COUNT = 6
ITEM_REGEX = re.compile(r"\[\d+\]")


class LayoutReader:
    """Collects columns in chunks. Metrics become numbers early, unless in `raw_columns`."""

    def __init__(self, header: FileHeader, format_name: str, raw_columns: list[str]) -> None:
        self.header, self.format, self.raw_columns = header, format_name, raw_columns
        self.parser = CellParser(header, is_stats=format_name == "stats")
        self.keys: list[Any] = [np.empty((3, 0), np.int64)]  # run, step, index into the parameters
        self.parameters: dict[str, list[Any]] = {}
        self.metrics: dict[str, list[Any]] = {}
        self.issues: ParseIssues = []
        self.unfinished_runs: list[int] = []
        self.summary_labels: list[str] = []  # found by one pass, and dropped by the next

    def add_column(self, columns: dict[str, list[Any]], name: str, *chunks: Any) -> None:
        """Add `name` to `columns`. A duplicate gets the suffix .1, .2 and so on, as in pandas."""
        name.encode()  # raises UnicodeError if the file has another encoding
        unique_name, suffix = name, 1
        while any(unique_name in names for names in [("run", "step"), self.parameters, columns]):
            unique_name, suffix = f"{name}.{suffix}", suffix + 1
        columns[unique_name] = list(chunks)

    def parse_metrics(self, chunks: list[Any], issues: ParseIssues) -> dict[str, Any]:
        return {
            name: cells if name in self.raw_columns else self.parser.parse_if_numeric(cells, issues)
            for name, cells in zip(self.metrics, chunks, strict=False)
        }

    def add_rows(self, keys: Any, chunks: dict[str, Any]) -> None:
        self.keys.append(keys)
        for name, column in (self.parameters | self.metrics).items():
            if len(chunks.get(name, ())):
                column.append(chunks[name])

    def map_parallel(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Any:
        is_large = self.header.path.stat().st_size >= BLOCK_BYTES
        thread_count = min(pa.cpu_count(), MAX_THREADS) if is_large else 1
        return joblib.Parallel(thread_count, "threading")(map(joblib.delayed(function), items))

    def build_frame(self, text_columns: list[str]) -> pd.DataFrame:
        """Return the frame, sorted by run and step. Frees the chunks, to limit peak memory."""
        keys, self.keys = np.hstack(self.keys), []
        # NumPy sorts 16-bit integers in linear time.
        sort_keys = [key.astype(np.min_scalar_type(key.max(initial=0))) for key in keys[1::-1]]
        order = np.arange(len(keys[0])) if self.format == "stats" else np.lexsort(sort_keys)
        runs, steps, parameter_indices = keys = keys.take(order, axis=1)
        columns = {"step": steps} if self.format == "stats" else {"run": runs, "step": steps}
        duplicates = runs[1:][(runs[1:] == runs[:-1]) & (steps[1:] == steps[:-1])]
        if len(duplicates) and self.format != "stats":
            self.issues.append((parse_issues.DUPLICATES, len(duplicates), int(duplicates[0])))

        def build_column(name: str) -> tuple[str, Any, ParseIssues]:
            issues: ParseIssues = []
            is_metric = name in self.metrics
            chunks = self.metrics[name] if is_metric else self.parameters[name]
            if chunks and isinstance(chunks[0], np.ndarray):
                values = np.concatenate(chunks)
            else:
                cells = pa.chunked_array(chunks, pa.string()).cast("large_string").combine_chunks()
                if name in text_columns:
                    values = self.parser.parse_text(cells)
                else:
                    values = self.parser.parse_column(cells, issues, hashable=not is_metric)
            chunks.clear()
            return name, values.take(order if is_metric else parameter_indices), issues

        for name, values, issues in self.map_parallel(build_column, self.parameters | self.metrics):
            columns[name] = values
            self.issues += issues
        return pd.DataFrame(columns, copy=False)


class TableReader(LayoutReader):
    """Reads the table, stats and lists formats, where a row has parameters, a step and metrics."""

    def __init__(self, header: FileHeader, header_row: Row, raw_columns: list[str]) -> None:
        self.names = names = [cell.strip() for cell in header_row.cells]
        indices = {name.lower(): index for index, name in reversed(list(enumerate(names)))}
        run, step, reporter = indices.get(RUN), indices[STEP], indices.get(REPORTER)
        format_name = "stats" if run is None else "table" if reporter is None else "lists"
        super().__init__(header, format_name, raw_columns)
        named = [index for index, name in enumerate(names) if name and index not in (run, reporter)]
        parameters, metrics = [i for i in named if i < step], [i for i in named if i > step]
        self.is_ignored = [not name for name in names]
        self.min_width = max([step, run or 0, *metrics]) + 1
        has_means = any(names[index].lower().startswith("(mean)") for index in metrics)
        if header_row.width < len(names):
            raise InputError(f"{header.path} is truncated in its header row.")
        if run is None and (reporter is not None or (metrics and not has_means)):
            raise InputError(f"{header.path} has no column {RUN}, and is not in the stats format.")
        if reporter is not None:
            if any(map(ITEM_REGEX.fullmatch, names[:step])):
                raise InputError(f"{header.path} has list items before {STEP}. Move them after it.")
            # NetLogo names no item if no list has more than one, and an empty list has a cell.
            item_count = max(1, len(list(takewhile(ITEM_REGEX.fullmatch, names[step + 1 :]))))
            self.items = slice(step + 1, step + 1 + item_count)
            self.is_ignored = [index >= self.items.stop for index in range(len(names))]
            self.min_width, metrics = max(step + 1, reporter, run or 0) + 1, []
            self.metrics, self.raw_columns = {REPORTER: [], "[items]": []}, [REPORTER, "[items]"]
        for index in parameters + metrics:
            self.add_column(self.parameters if index in parameters else self.metrics, names[index])
        self.label_column = next(iter(parameters), step) if reporter is None else reporter
        self.key_columns = [step if run is None else run, step]  # a stats file's run is unused
        self.value_columns = parameters + (metrics if reporter is None else [reporter])

    def read_blocks(self, blocks: Iterable[bytes]) -> None:
        foreign_rows, row_count, parameter_count = [], 0, 0
        for keys, chunks, issues, rows in self.map_parallel(self._parse_block, blocks):
            keys[2] += parameter_count
            self.add_rows(keys, chunks)
            self.issues += issues
            foreign_rows += [(row_count + index, text) for index, text in rows]
            row_count += keys.shape[1]
            parameter_count = keys[2].max(initial=parameter_count - 1) + 1
        if self.format == "lists":
            self.summary_labels = find_summary_names(self.metrics[REPORTER], np.hstack(self.keys))
        elif values := next(iter(self.parameters.values()), None):
            self.summary_labels = find_summary_values(values, self.keys, self.header.is_resaved)
        if foreign_rows:
            self._separate_tables(foreign_rows)
        if self.format != "stats":
            self.keys = [keys := np.hstack(self.keys)]
            is_truncated = any(issue[0] == parse_issues.TRUNCATED for issue in self.issues)
            self.unfinished_runs = find_unfinished_runs(keys[0], keys[1], is_truncated=is_truncated)
        if self.format == "lists":
            self._pivot_lists()

    def _parse_block(self, block: bytes) -> tuple[Any, dict[str, Any], list[Any], list[Any]]:
        keys, columns, issues, foreign_rows = self._read_regular(block) or self._read_ragged(block)
        parameters, metrics = columns[: len(self.parameters)], columns[len(self.parameters) :]
        # Store the parameters once per run, unless an edit has made them vary within a run.
        indices, _ = pd.factorize(keys[0])
        _, first_rows = np.unique(indices, return_index=True)
        run_parameters = [cells.take(first_rows) for cells in parameters]
        if [cells.take(indices) for cells in run_parameters] != parameters:
            run_parameters, indices = parameters, np.arange(len(indices))
        chunks = dict(zip(self.parameters, run_parameters, strict=True))
        chunks |= self.parse_metrics(metrics, issues)
        return np.vstack([keys, indices]), chunks, issues, foreign_rows

    def _read_regular(self, block: bytes) -> Any:
        """Return what `_read_ragged` does, or None unless `block` has only complete data rows."""
        types = {str(i): "string" if name else "null" for i, name in enumerate(self.names)}
        read = csv.ReadOptions(use_threads=False, block_size=2**30, column_names=types)
        parse = csv.ParseOptions(delimiter=self.header.dialect.delimiter)
        convert = csv.ConvertOptions(column_types=types, null_values=[""])
        if self.format != "lists" and not self.summary_labels and block.endswith((b"\r", b"\n")):
            with suppress(ValueError):  # ArrowInvalid for a ragged row, or no batch
                [batch] = csv.read_csv(pa.BufferReader(block), read, parse, convert).to_batches()
                keys = np.stack([self.parser.parse_counts(batch[i]) for i in self.key_columns])
                # Arrow accepts a last cell that is truncated after a newline.
                if (keys >= 0).all() and not str(batch.columns[-1][-1]).endswith(("\r", "\n")):
                    return keys, [batch[index] for index in self.value_columns], [], []
        return None

    def _read_ragged(self, block: bytes) -> Any:
        """Return the keys, the value columns, the issues, and each foreign row with its index."""
        rows = list(split_rows(block, self.header, self.min_width))
        key_cells = [[row.cells[index] for row in rows] for index in self.key_columns]
        keys = np.stack([self.parser.parse_counts(cells) for cells in key_cells])
        is_data, is_lists = keys.min(axis=0) >= 0, self.format == "lists"
        data_rows, issues, foreign_rows = [], ParseIssues(), []
        for index, row in enumerate(rows):
            is_truncated = row.width < len(self.names) and not row.is_terminated
            is_short = row.width < self.min_width or (is_lists and is_truncated)
            # A surplus delimiter has shifted the values after it.
            is_shifted = row.filled_width > max(len(self.names), self.min_width)
            is_summary = row.cells[self.label_column] in self.summary_labels
            is_data[index] &= not (is_short or is_shifted or is_summary)
            if is_data[index]:
                data_rows.append(row.cells)
                if any(compress(row.cells, self.is_ignored)):
                    issues.append((parse_issues.EXTRA_CELLS, 1, row.text))
            elif is_truncated:
                issues.append((parse_issues.TRUNCATED, 1, row.text))
            elif row.text:
                foreign_rows.append((len(data_rows), row.text))
        columns = [[cells[index] for cells in data_rows] for index in self.value_columns]
        if is_lists:
            columns.append(self.parser.format_lists([row[self.items] for row in data_rows], issues))
        arrays = [pa.array(cells, pa.string()) for cells in columns]
        return keys[:, is_data], arrays, issues, foreign_rows

    def _separate_tables(self, foreign_rows: list[tuple[int, str]]) -> None:
        """Renumber the runs of concatenated tables, and report the rows that are not headers."""
        path, delimiter = self.header.path, self.header.dialect.delimiter
        header_text = delimiter.join(self.names).rstrip(delimiter).replace(" ", "")
        table_starts, metadata_end = [], 0
        for index, (position, text) in enumerate(foreign_rows):
            if TITLE_REGEX.search(text[:80]):
                metadata_end = index + METADATA_ROW_COUNT
            if STEP in text:
                if text.replace(" ", "") != header_text:
                    cause = f"a second experiment with other columns: {format_value(text)}"
                    raise InputError(f"{path} has {cause}. Save each experiment in its own file.")
                table_starts.append(position)
            elif index >= metadata_end:
                self.issues.append((parse_issues.FOREIGN, 1, text))
        self.keys = [keys := np.hstack(self.keys)]
        if not keys.size and len(table_starts) < len(foreign_rows):
            example = format_value(foreign_rows[0][1])
            raise InputError(f"{path} has no row that fits its header. The first is {example}.")
        used_runs: set[int] = set()
        for runs in np.split(keys[0], table_starts):
            if used_runs.intersection(runs):
                runs += max(used_runs) + 1 - runs.min()
            used_runs.update(runs)

    def _pivot_lists(self) -> None:
        """Convert one row per reporter to one column per reporter."""
        reporters, lists = (pa.chunked_array(chunks, "string") for chunks in self.metrics.values())
        encoded, keys = reporters.combine_chunks().dictionary_encode(), np.hstack(self.keys)
        order = np.lexsort([encoded.indices, keys[1], keys[0]])
        keys, codes = keys[:, order], encoded.indices.to_numpy()[order]
        # A reporter that the experiment lists twice has two rows for a step.
        is_new_row = np.diff(keys[:2], prepend=-1).any(axis=0) | (np.diff(codes, prepend=-1) == 0)
        self.keys, self.metrics = [keys[:, is_new_row]], {}
        sources = np.full((len(encoded.dictionary), is_new_row.sum()), -1)
        sources[codes, is_new_row.cumsum() - 1] = order
        for name, rows in zip(encoded.dictionary.to_pylist(), sources, strict=True):
            self.add_column(self.metrics, name, *lists.take(pa.array(rows, mask=rows < 0)).chunks)


class SpreadsheetReader(LayoutReader):
    """Reads labelled rows and then measurements, with a group of columns for each run."""

    def __init__(self, header: FileHeader, run_row: Row, raw_columns: list[str]) -> None:
        super().__init__(header, "spreadsheet", raw_columns)
        self.label_column = [cell.strip().lower() for cell in run_row.cells].index(RUN)
        cells = run_row.cells[self.label_column + 1 :] if run_row.is_terminated else []
        numbers = self.parser.parse_counts(cells)
        columns = np.flatnonzero(numbers >= 0)
        self.runs = pd.unique(numbers[columns])
        self.run_width = len(columns) // len(self.runs) if len(columns) else 1
        is_grouped = np.array_equal(numbers[columns], self.runs.repeat(self.run_width))
        if not is_grouped or (not len(columns) and "".join(cells).strip()):
            hint = f"If it is in the table format, it lacks the column {STEP}."
            raise InputError(f"{header.path} has no equal groups of columns after {RUN}. {hint}")
        self.columns = columns.reshape(-1, self.run_width) + self.label_column + 1  # by run
        self.width = int(self.columns.max(initial=self.label_column)) + 1
        self.step_counts: Any = None
        self.summaries: dict[str, list[str]] = {}
        self.last_row, self.has_every_step = run_row, False

    def read_blocks(self, blocks: Iterable[bytes]) -> None:
        rows = (row for block in blocks for row in split_rows(block, self.header, self.width))
        for row in rows:
            if row.width < self.width and not row.is_terminated:
                self.issues.append((parse_issues.TRUNCATED, 1, row.text))
                break
            self.last_row, name = row, row.cells[self.label_column].strip()
            label, values = name.lower(), [row.cells[index] for index in self.columns[:, 0]]
            if label in ("[all run data]", "[initial & final values]", "[final value]"):
                self.has_every_step = label == "[all run data]"
                self._read_measurements(row, rows)
                return
            if label in ("[steps]", "[total steps]"):
                self.step_counts = self.parser.parse_counts(values)
                if runs := self.runs[self.step_counts < 0].tolist():
                    raise InputError(f"{self.header.path} has no step count for run {runs[0]}.")
            elif label in (REPORTER, "[final]", "[min]", "[max]", "[mean]"):
                self.summaries[label] = values
            elif name and self.step_counts is None and not self.summaries:
                # After a pause, NetLogo shifts the earlier runs' parameters one column right.
                values = [row.cells[pair[0]] or row.cells[pair[-1]] for pair in self.columns[:, :2]]
                self.add_column(self.parameters, name, pa.array(values, pa.string()))
            elif row.text:
                self.issues.append((parse_issues.FOREIGN, 1, row.text))
        else:  # an experiment without metrics records only the step counts
            if self.step_counts is not None and self.run_width == 1 and not self.summaries:
                self.add_rows([self.runs, self.step_counts, np.arange(len(self.runs))], {})
                return
        self.issues.append((parse_issues.NO_DATA, 1, self.last_row.text))

    def _read_measurements(self, name_row: Row, rows: Iterator[Row]) -> None:
        path, cells = self.header.path, [name_row.cells[i].strip() for i in self.columns.flat]
        names = cells[: self.run_width]
        has_steps = bool(names) and names[0].lower() == STEP  # from NetLogo 6.4
        if cells != names * len(self.runs):
            raise InputError(f"{path} has a run whose metrics are not those of the first, {names}.")
        if self.step_counts is None and not has_steps:
            raise InputError(f"{path} lacks the row [steps], with the step count of each run.")
        for name in names[has_steps:]:
            self.add_column(self.metrics, name)
        row_count = 0
        for _, group in groupby(self._select_measurements(rows), lambda row: row.is_terminated):
            while batch := list(islice(group, BATCH_CELLS // self.width + 1)):
                self._read_batch(batch, row_count, has_steps)
                row_count += len(batch)
        if (last_steps := self.step_counts) is not None:
            if has_steps and "[final]" in self.summaries:  # the last step that was measured
                last_steps = self.parser.parse_counts(self.summaries["[final]"])
            _, steps, indices = np.hstack(self.keys)
            if short_runs := np.delete(self.runs, indices[steps == last_steps[indices]]).tolist():
                self.issues.append((parse_issues.SHORT_RUNS, len(short_runs), short_runs[0]))
                self.unfinished_runs = short_runs

    def _select_measurements(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Drop the rows that users add, which have a label or follow the last step."""
        last_step = np.inf if self.step_counts is None else self.step_counts.max(initial=-1)
        rows_left = last_step + 1 if self.has_every_step else 1
        for row in rows:
            # A number is not a label, since users number the steps in the label column.
            label = row.cells[self.label_column]
            has_label = self.has_every_step and re.search(r"[^\d.,\s]", label)
            if rows_left and not has_label and row.filled_width > self.label_column + 1:
                rows_left -= 1
                yield row
            elif row.text:
                self.issues.append((parse_issues.FOREIGN, 1, row.text))

    def _read_batch(self, rows: list[Row], start: int, has_steps: bool) -> None:
        width, is_resaved, cells, spans = self.width, self.header.is_resaved, [], []
        ignored = np.delete(np.arange(width), np.append(self.columns, self.label_column)).tolist()
        for row in rows:
            # After a pause, NetLogo omits the earlier runs' cells below the longest of those runs.
            missing_count = max(0, width - row.width)
            may_be_paused = has_steps and row.is_terminated and not is_resaved
            shift = missing_count if may_be_paused and missing_count % self.run_width == 0 else 0
            cells += [""] * shift + row.cells[: width - shift]
            spans.append((shift, shift + row.width))
            if is_resaved and any(row.cells[width:] + [row.cells[index] for index in ignored]):
                self.issues.append((parse_issues.EXTRA_CELLS, 1, row.text))
        starts, ends = np.hsplit(np.array(spans), 2)
        # The masks have an element for each row and run.
        is_expected, is_complete = self.columns[:, 0] > starts, self.columns[:, -1] < ends
        if self.step_counts is not None:
            is_expected &= start + np.arange(len(rows))[:, None] <= self.step_counts
        if not rows[-1].is_terminated and (is_expected & ~is_complete).any():
            self.issues.append((parse_issues.TRUNCATED, 1, rows[-1].text))
        row_indices, run_indices = np.nonzero(is_expected & is_complete)
        array = pa.array(cells, pa.string())
        chunks = [array.take(row_indices * width + group[run_indices]) for group in self.columns.T]
        if has_steps:
            steps = self.parser.parse_counts(chunks.pop(0))
        else:
            steps = start + row_indices if self.has_every_step else self.step_counts[run_indices]
        keys = np.stack([self.runs[run_indices], steps, run_indices])[:, steps >= 0]
        chunks = [chunk.filter(steps >= 0) for chunk in chunks]
        self.add_rows(keys, self.parse_metrics(chunks, self.issues))
