"""A round of a product design in words, from its rows of the designs table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

Row = Mapping[Any, Any]


def estimate_sentence(row: Row) -> str:
    """Empty until the pilot is in."""
    if row["estimate"] is None or row["sd"] is None:
        return ""
    # To the second figure of the sd.
    digits = 2 + math.ceil(math.log10(max(abs(row["estimate"]) / row["sd"], 1))) if row["sd"] else 6
    estimate, lower, upper, bound = (
        f"{row[name] or 0:.{min(digits, 15)}g}" for name in ("estimate", "lower", "upper", "lower_bound")
    )
    return (
        f"{'So far the' if row['due'] == 'top-up' else 'The'} product is {estimate} (sd {row['sd']:.2g}). "
        f"With a chance of 95% it lies from {lower} to {upper}; with the same chance it is at least {bound}."
    )


def next_step(rows: Sequence[Row]) -> str:
    """Empty for a round that a later one has closed."""
    if rows[0]["due"] == "pilot":
        if any(row["lot"] and not row["n"] for row in rows):
            waiting = ", ".join(row["stream"] for row in rows if row["n"])
            return f"The top-up waits for a pilot of {waiting}: inspect n items from a new lot."
        return "Inspect n items from a new lot of each component."
    if rows[0]["due"] == "top-up":
        if any(row["pilot"] for row in rows):
            return "Inspect n more items of each. Report only those, under the same lot name with a new sample or date."
        return "No pilot pays, so there is one stage: inspect n items of each."
    if any(row["next_n"] for row in rows):
        return "To begin the next round, inspect next_n items from a new lot of each component."
    if rows[0]["next_n"] is None and any(row["lot"] for row in rows):
        return ""
    return "No more testing pays at these costs. For a closer estimate, raise the system's loss_scale."
