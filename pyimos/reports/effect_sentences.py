"""Stating the effects of parameters in words."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from pyimos.analysis.effects.analysis import Effect, EffectAnalysis, ResponseSample
from pyimos.analysis.effects.design import Term
from pyimos.analysis.effects.levels import compute_confidence_intervals
from pyimos.analysis.time_series import FINAL, Response
from pyimos.analysis.values import format_parameter_value
from pyimos.reports.page import choose_decimal_places, format_interval, format_number, join_words

MIN_SHARE = 0.01  # of the variance, for any effect but the largest to be mentioned
MIN_SUGGESTIVE_SHARE = 0.5
MAX_NAMES = 4
# Two means count as equal if they differ by less than this fraction of the range of all means.
TREND_TOLERANCE = 0.1


def describe_effects(
    analysis: EffectAnalysis, responses: Sequence[Response], parameter_noun: str
) -> list[str]:
    """Describe the effects on the first of `responses` that has any, and name those on the rest."""
    affected = [response for response in responses if analysis.list_significant_effects(response)]
    if not affected:
        return _describe_absence(analysis, responses, parameter_noun)
    response, *other_responses = affected
    sample = analysis.samples[response]
    largest, *others = analysis.list_significant_effects(response)
    others = [effect for effect in others if effect.share >= MIN_SHARE]
    description = _describe_term(sample, largest.term)
    sentences = [
        f"The largest effect on {response.label} is that of {format_term(sample, largest.term)}: "
        f"{description}."
    ]
    if len(largest.term) == 1 and (confounders := sample.design.confounders[largest.term[0]]):
        names = _join_first(sorted(confounders))
        sentences.append(f"It varies together with {names}, so their effects cannot be separated.")
        others = [effect for effect in others if confounders.isdisjoint(effect.term)]
    described_names = set(largest.term)
    interaction = next((effect for effect in others if len(effect.term) > 1), None)
    if interaction and len(largest.term) == 1:
        name, *moderators = order_interaction(sample, interaction.term)
        sentences.append(
            f"The effect of {name} depends on {join_words(moderators)}: "
            f"{_describe_term(sample, interaction.term)}."
        )
        described_names.update(interaction.term)
    if names := _join_first(n for e in others for n in e.term if n not in described_names):
        sentences.append(f"It also depends on {names}.")
    if other_responses:
        items = (
            f"{other.label} (mostly {join_words(effects[0].term)})"
            for other in other_responses
            if (effects := analysis.list_significant_effects(other))
        )
        sentences.append(f"There are also effects on {_join_first(items)}.")
    return sentences


def order_interaction(sample: ResponseSample, term: Term) -> Term:
    """Put first the factor whose effect to describe, and then those that moderate it."""

    def rank_factor(name: str) -> tuple[bool, int, bool, float]:
        factor = sample.design.factors[name]
        means = pd.Series(sample.values).groupby(factor.codes).mean()
        has_trend = factor.is_numeric and len(factor.levels) > 2
        return has_trend, len(factor.levels), factor.is_numeric, float(np.ptp(means))

    return tuple(sorted(sorted(term), key=rank_factor, reverse=True))


def format_term(sample: ResponseSample, term: Term) -> str:
    return term[0] if len(term) == 1 else f"{join_words(order_interaction(sample, term))} together"


def _join_first(items: Iterable[str]) -> str:
    words = list(dict.fromkeys(items))
    if len(words) > MAX_NAMES + 1:
        words[MAX_NAMES:] = [f"{len(words) - MAX_NAMES} more"]
    return join_words(words)


def _describe_absence(
    analysis: EffectAnalysis, responses: Sequence[Response], parameter_noun: str
) -> list[str]:
    if not responses:
        return []
    tested = [response for response in responses if analysis.effects[response]]
    response = (tested or responses)[0]
    sample, effects = analysis.samples[response], analysis.effects[response]
    if _is_inconclusive(effects):
        extremes = _describe_extreme_conditions(sample, tuple(sample.design.factors))
        verb = "ended" if response.statistic == FINAL else "was"
        return [
            f"On average, {response.label} {verb} {extremes}.",
            "There are too few runs to rule out chance.",
        ]
    values = pd.Series(sample.values)
    if sample.seed_codes is not None:
        values = values.groupby(sample.seed_codes).mean()
    table = compute_confidence_intervals(values, np.zeros(len(values)))
    mean, low, high = table.iloc[0]
    interval = format_interval(mean, low, high, choose_decimal_places(table["mean"]))
    sentences = [f"The mean of {response.label} is {interval}."]
    if sample.design.factors:
        names = _join_first(response.label for response in responses)
        sentences.insert(
            0, f"No {parameter_noun} has a statistically significant effect on {names}."
        )
    return sentences


def _is_inconclusive(effects: Sequence[Effect]) -> bool:
    """Return whether the largest of `effects`, none of them significant, may still be real."""
    return bool(effects) and (
        all(math.isnan(effect.p_value) for effect in effects)
        or effects[0].share >= MIN_SUGGESTIVE_SHARE
    )


def _describe_term(sample: ResponseSample, term: Term) -> str:
    name, *moderators = order_interaction(sample, term)
    if len(moderators) > 1:
        return f"it is {_describe_extreme_conditions(sample, (name, *moderators))}"
    table = sample.compare_levels(name, within=next(iter(moderators), None))
    is_numeric = sample.design.factors[name].is_numeric
    if not moderators:
        return _describe_profile(name, table, table["mean"], is_numeric=is_numeric)
    return "; ".join(
        f"with {moderators[0]} {rows['within_label'].iloc[0]}, "
        + _describe_profile(name, rows, table["mean"], is_numeric=is_numeric)
        for rows in _select_contrasting_profiles(table)
    )


def _select_contrasting_profiles(table: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the rows of the two levels of the moderator at which the effect differs most."""
    means = table.pivot_table("mean", "within_code", "code")
    profiles = means.sub(means.mean(axis=1), axis=0).fillna(0).to_numpy()
    indices = np.unravel_index(cdist(profiles, profiles).argmax(), (len(means), len(means)))
    return [table[table["within_code"] == means.index[index]] for index in sorted(set(indices))]


def _describe_profile(
    name: str, rows: pd.DataFrame, all_means: "pd.Series[float]", *, is_numeric: bool
) -> str:
    """Describe how the means in `rows` vary with `name`, relative to the range of `all_means`."""
    means, labels = rows["mean"].to_numpy(), rows["label"].tolist()
    texts = [format_number(mean, choose_decimal_places(all_means)) for mean in means]
    highest, lowest, spread = int(means.argmax()), int(means.argmin()), np.ptp(means)
    has_difference = (rows["difference_low"] * rows["difference_high"] > 0).any()
    if not has_difference and spread <= TREND_TOLERANCE * np.ptp(all_means):
        return f"it stays near {texts[int(np.argsort(means)[len(means) // 2])]}"
    if is_numeric and abs(means[-1] - means[0]) >= (1 - TREND_TOLERANCE) * spread:
        return (
            f"it {'rises' if means[-1] > means[0] else 'falls'} from {texts[0]} to {texts[-1]} "
            f"as {name} goes from {labels[0]} to {labels[-1]}"
        )
    prefix = f"{name} " if is_numeric else ""
    return (
        f"it is highest with {prefix}{labels[highest]} ({texts[highest]}) "
        f"and lowest with {prefix}{labels[lowest]} ({texts[lowest]})"
    )


def _describe_extreme_conditions(sample: ResponseSample, names: Term) -> str:
    factors = [sample.design.factors[name] for name in names]
    means = pd.Series(sample.values).groupby([factor.codes for factor in factors]).mean()

    def describe_condition(index: int) -> str:
        codes = np.atleast_1d(means.index[index])
        condition = ", ".join(
            f"{factor.name} {format_parameter_value(factor.levels[code])}"
            for factor, code in zip(factors, codes, strict=True)
            if code >= 0
        )
        mean = means.iloc[index]
        return f"{condition} ({format_number(mean, choose_decimal_places(means))})"

    highest, lowest = (describe_condition(int(i)) for i in (means.argmax(), means.argmin()))
    return f"highest with {highest}, and lowest with {lowest}"
