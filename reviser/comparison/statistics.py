"""The 95% interval of a paired gain."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple


class Counts(NamedTuple):
    """One plan's variants."""

    runs: int
    fixed: int
    broken: int


def interval(plans: Sequence[Counts]) -> tuple[float, float]:
    """The interval of (fixed - broken) / runs, in points.

    With several plans it is clustered by plan, since one rewrite moves a plan's variants
    together. It is never narrower than the interval over variants, because plans that all
    moved alike would otherwise claim a certainty that a few variants cannot give.
    """
    plans = [plan for plan in plans if plan.runs]
    if not plans:
        return -100.0, 100.0
    total = Counts(*map(sum, zip(*plans, strict=True)))
    low, high = _over_variants(total)
    if len(plans) > 1:
        lower, higher = _over_plans(plans, total)
        low, high = min(low, lower), max(high, higher)
    return 100 * max(low, -1), 100 * min(high, 1)


def _over_variants(total: Counts) -> tuple[float, float]:
    """Bonett and Price's adjusted Wald interval for paired proportions.

    With f = (fixed + 1) / (n + 2) and b = (broken + 1) / (n + 2), it is
    f - b ± z * sqrt((f + b - (f - b)²) / (n + 2)).
    """
    n = total.runs + 2
    f, b = (total.fixed + 1) / n, (total.broken + 1) / n
    half = NormalDist().inv_cdf(0.975) * math.sqrt((f + b - (f - b) ** 2) / n)
    return f - b - half, f - b + half


def _over_plans(plans: Sequence[Counts], total: Counts) -> tuple[float, float]:
    """The jackknife over G plans, which stays honest when they are few or unequal in size.

    With g the gain and g_i the gain without plan i, it is
    g ± t(G - 1) * sqrt((G - 1) / G * Σ (g_i - g)²).
    """
    net = total.fixed - total.broken
    gain, count = net / total.runs, len(plans)
    without = [(net - plan.fixed + plan.broken) / (total.runs - plan.runs) for plan in plans]
    variance = (count - 1) / count * sum((other - gain) ** 2 for other in without)
    half = student_t(count - 1) * math.sqrt(variance)
    return gain - half, gain + half


@cache
def student_t(freedom: int) -> float:
    """The 97.5th percentile of Student's t.

    Put t = sqrt(freedom) * tan(a). The angle a then has a density proportional to
    cos(a)^(freedom - 1), whose integral has a recurrence; bisect on that.
    """

    def area(angle: float) -> float:
        power = freedom - 1
        total = math.sin(angle) if power % 2 else angle
        for k in range(power % 2 + 2, power + 1, 2):
            total = (math.cos(angle) ** (k - 1) * math.sin(angle) + (k - 1) * total) / k
        return total

    low, high, wanted = 0.0, math.pi / 2, 0.95 * area(math.pi / 2)
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if area(middle) < wanted else (low, middle)
    return math.sqrt(freedom) * math.tan(low)
