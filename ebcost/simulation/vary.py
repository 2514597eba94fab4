"""A grid's [vary] table: every combination of its lists."""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ebcost.errors import SettingsError

MOST_CELLS = 10_000


def combinations(vary: object, place: str, times: int = 1) -> list[dict[str, Any]]:
    """One dict per combination, the last key changing fastest. Each will make `times` cells."""
    if not isinstance(vary, Mapping):
        raise SettingsError(f"{place}: vary is {vary!r}. Give a table of lists, such as cost = [0.5, 1].")
    for key, values in vary.items():
        if not isinstance(values, list | tuple | range | np.ndarray) or len(values) == 0:
            raise SettingsError(
                f"{place}: [vary] {key} is {values!r}. Give a list of one or more values, or move the key to [spec]."
            )
    cells = times * math.prod(len(values) for values in vary.values())
    if cells > MOST_CELLS:
        raise SettingsError(
            f"{place} has {cells:,} cells, and the limit is {MOST_CELLS:,}. Shorten its lists, or split the grid."
        )
    lists = [values.tolist() if isinstance(values, np.ndarray) else values for values in vary.values()]
    for key, values in zip(vary, lists, strict=True):
        if len(set(map(label, values))) < len(values):
            raise SettingsError(f"{place}: [vary] {key} repeats a value. List each once.")
    return [dict(zip(vary, values, strict=True)) for values in itertools.product(*lists)]


def label(value: Any) -> str:
    """A setting as short text."""
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_nested(part)}" for key, part in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_nested, value))}]"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _nested(value: Any) -> str:
    return f"({label(value)})" if isinstance(value, Mapping) else label(value)


def shown(combined: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The combinations as a table holds them: a key with any value that is not a number becomes text throughout."""
    text = {key for row in combined for key, value in row.items() if not isinstance(value, int | float | np.number)}
    functions = list(dict.fromkeys(id(value) for row in combined for value in row.values() if callable(value)))

    def as_text(value: Any) -> str:
        # A function's own text holds its address, which differs from run to run, and all lambdas share a name.
        return f"function {functions.index(id(value)) + 1}" if callable(value) else label(value)

    return [{key: as_text(value) if key in text else value for key, value in row.items()} for row in combined]
