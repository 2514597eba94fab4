"""Numbers as a reader wants them."""

import math


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def level(family: str, value: float, spread: float) -> str:
    """A defect rate or a mean, to the second figure of its uncertainty: 74.0012 when that is 0.001, not 74."""
    if math.isnan(value):
        return ""
    scale, unit = (100, "%") if family == "binomial" else (1, "")
    if not 0 < spread < math.inf:
        return f"{value * scale:.6g}{unit}"
    return f"{value * scale:,.{max(0, 1 - math.floor(math.log10(spread * scale)))}f}{unit}"
