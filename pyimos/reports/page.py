"""Rendering a self-contained HTML page.

Draw inside `use_plot_style()`, and pass figures and tables to a template in `templates/`::

    with use_plot_style():
        figure = create_figure(6, 3)
        figure.subplots().plot(rewards)
        curve = render_figure(figure, "Reward by step")
    write_page(path, "gaze.html", title="Gaze", curve=curve, scores=render_table(frame))

The template extends base.html, which has the style sheet::

    {% extends "base.html" %}
    {% block lead %}The main result, in one sentence.{% endblock %}
    {% block body %}
      <section><h2>Reward</h2><figure>{{ curve }}<figcaption>...</figcaption></figure></section>
      <section><h2>Scores</h2>{{ scores }}</section>
    {% endblock %}

Other blocks are `subtitle`, `style` (more CSS) and `script`. The classes are `tiles` (a `dl` of
`div`s, each with a `dt` and a `dd`), `columns` (side by side where there is room), `scroll`,
`note`, `label` (a user's text, with its spaces kept) and `badge` with `yes`, `no` or `unknown`.
The filter `number` is `format_number`. Every value is escaped, an undefined one is an error, and
the content security policy blocks all network requests. Pass data to scripts with `tojson`.
"""

from __future__ import annotations

import base64
import functools
import io
import math
from collections.abc import Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
from markupsafe import Markup

from pyimos.core.files import PathLike, write_atomically
from pyimos.plotting.style import use_plot_style
from pyimos.traces.notation import format_label
from pyimos.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure


CSS_PIXELS_PER_INCH = 96


def render_figure(figure: Figure, alt: str, *, dpi: int = 160, format: str = "png") -> Markup:
    """Return `figure` as an inline `<img>` element. `format="jpeg"` keeps photographs small."""
    buffer = io.BytesIO()
    with use_plot_style():
        figure.savefig(buffer, format=format, dpi=dpi)
    width, height = (round(inches * CSS_PIXELS_PER_INCH) for inches in figure.get_size_inches())
    return Markup('<img alt="{}" width="{}" height="{}" src="data:image/{};base64,{}">').format(
        alt, width, height, format, base64.b64encode(buffer.getvalue()).decode()
    )


def format_number(value: Any, decimal_places: int = 2) -> str:
    """Format a number to `decimal_places`, a missing value as a dash, and text as is."""
    if pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    text = f"{value:,}" if isinstance(value, Integral) else f"{value:z,.{decimal_places}f}"
    return text.replace("-", "−")


def render_table(frame: pd.DataFrame, *, decimal_places: int | None = 2) -> Markup:
    """Return the columns of `frame`, without its index, as a scrollable HTML table.

    If `decimal_places` is None, it is derived from each column's magnitude.
    """
    numeric_mask = [pd.api.types.is_any_real_numeric_dtype(dtype) for dtype in frame.dtypes]
    column_decimal_places = [
        count_decimal_places(column.abs().max())
        if decimal_places is None and is_number
        else decimal_places or 0
        for (_, column), is_number in zip(frame.items(), numeric_mask, strict=True)
    ]
    html = _render_template(
        "table.html",
        column_names=frame.columns,
        numeric_mask=numeric_mask,
        rows=frame.itertuples(index=False, name=None),
        decimal_places=column_decimal_places,
    )
    return Markup(html)


def count_decimal_places(magnitude: Any) -> int:
    """Return the decimal places that give a number of this `magnitude` four significant digits."""
    if pd.isna(magnitude) or not 0 < abs(magnitude) < math.inf:
        return 0
    return min(12, max(0, 3 - math.floor(math.log10(abs(magnitude)))))


def choose_decimal_places(means: pd.Series[float]) -> int:
    """Return the decimal places that give the largest of `means` three significant digits.

    If the means are close together, there are enough to show their range too.
    """
    if (means.dropna() % 1 == 0).all() and means.abs().max() >= 10:
        return 0
    spread = means.max() - means.min()
    spread_places = count_decimal_places(spread) - 2 if spread > 1e-9 * means.abs().max() else 0
    return max(0, count_decimal_places(means.abs().max()) - 1, spread_places)


def format_interval(
    mean: float, low: float, high: float, decimal_places: int, positive_sign: str = ""
) -> str:
    """Return "mean ± margin", only the mean if `low` is missing, or "" if `mean` is missing."""
    if pd.isna(mean):
        return ""
    text = (positive_sign if mean > 0 else "") + format_number(float(mean), decimal_places)
    if pd.isna(low):
        return text
    return f"{text} ± {format_number(float(high - low) / 2, decimal_places)}"


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def join_words(words: Sequence[str]) -> str:
    """Return "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _render_template(template: str, /, **values: object) -> str:
    return _get_environment().get_template(template).render(values)


def write_page(path: PathLike, template: str, /, *, title: str, **values: object) -> Path:
    """Render the file `template` with `values`, and write it atomically to `path`."""
    path = Path(path).expanduser()
    html = _render_template(template, title=title, **values)
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8", errors="replace")
    return path


@functools.cache
def _get_environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(sorted(Path(__file__).parents[1].glob("*/templates"))),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = format_number
    environment.globals["format_label"] = format_label
    environment.globals["version"] = __version__
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
