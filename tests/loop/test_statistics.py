"""The interval, against NumPy and SciPy and against a simulation with a known answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reviser.comparison.statistics import Counts, interval, student_t
from reviser.comparison.tally import tally
from reviser.records.pairs import Pair, Verdict

changes = st.lists(st.sampled_from([-1, 0, 0, 1]), min_size=1, max_size=30)


def counts(plan):
    return Counts(len(plan), list(plan).count(1), list(plan).count(-1))


@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 9, 30, 68, 999])
def test_students_t(freedom):
    assert student_t(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=1e-9)


@given(st.lists(changes, min_size=1, max_size=12))
def test_the_interval_equals_one_worked_out_from_the_raw_pairs(plans):
    pooled = np.concatenate(plans)
    # Bonett and Price's interval is Wald's, after adding one pair of each discordant kind.
    padded = np.append(pooled, [1, -1])
    bounds = [stats.norm.interval(0.95, padded.mean(), stats.sem(padded, ddof=0))]
    if len(plans) > 1:
        without = [np.concatenate(plans[:n] + plans[n + 1 :]).mean() for n in range(len(plans))]
        error = np.sqrt((len(plans) - 1) * np.mean((np.array(without) - pooled.mean()) ** 2))
        bounds.append(pooled.mean() + error * stats.t.ppf([0.025, 0.975], len(plans) - 1))
    expected = 100 * np.clip([np.min(bounds), np.max(bounds)], -1, 1)
    assert interval([counts(plan) for plan in plans]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("plans", "sizes", "helped", "fixing", "breaking"),
    [
        (1, (20, 21), 1, 0.1, 0.1),
        (1, (8, 9), 1, 0.4, 0),
        (5, (5, 6), 0.5, 0.6, 0.02),
        (10, (3, 40), 0.4, 0.5, 0.05),
        (69, (3, 8), 0.8, 0.7, 0.01),
        (30, (20, 21), 1, 0.1, 0.1),
    ],
)
def test_it_covers_the_true_gain(plans, sizes, helped, fixing, breaking):
    """A rewrite helps some plans and not others, so a plan's variants move together."""
    chance, truth, covered = np.random.default_rng(7), 100 * (helped * fixing - breaking), 0
    overstated = 0
    for _ in range(1000):
        sample = []
        for size in chance.integers(*sizes, plans):
            rate = fixing * (chance.random() < helped)
            fixed, broken, _ = chance.multinomial(size, [rate, breaking, 1 - rate - breaking])
            sample.append(Counts(int(size), int(fixed), int(broken)))
        low, high = interval(sample)
        covered += low <= truth <= high
        overstated += low > truth
    # With few plans, of which few are helped, it errs by understating the gain.
    assert (900 if 1 < plans <= 10 else 935) <= covered <= 995
    assert overstated <= 35


def pairs(plan, *outcomes):
    return [
        Pair(
            plan,
            str(n),
            "unseen",
            *(
                Verdict(f"{side}{n}", "completed", outcome, True)
                for side, outcome in enumerate(both)
            ),
        )
        for n, both in enumerate(outcomes)
    ]


FIXED, BROKEN, SAME = ("fail", "pass"), ("pass", "fail"), ("pass", "pass")


def test_a_few_variants_are_inconclusive():
    assert tally(pairs("a", FIXED)).verdict == "inconclusive"
    assert tally(pairs("a", FIXED, FIXED, BROKEN, *[SAME] * 17)).verdict == "inconclusive"
    assert tally(pairs("a", *[FIXED] * 12, *[SAME] * 8)).verdict == "better"
    assert tally(pairs("a", *[BROKEN] * 12, *[SAME] * 8)).verdict == "worse"


def test_becoming_unmeasurable_wins_nothing():
    honest = tally(pairs("a", *[FIXED] * 11, *[SAME] * 52))
    dodging = tally(pairs("a", *[FIXED] * 11, *[SAME] * 5, *[("pass", "unmeasurable")] * 47))
    assert (honest.verdict, dodging.verdict) == ("better", "inconclusive")
    assert (dodging.gain, dodging.broken, dodging.unmeasurable) == (honest.gain, 0, 47)
    assert tally(pairs("a", SAME, *[("fail", "unmeasurable")] * 9)).after == 1


def test_one_plans_gain_is_no_claim_about_plans():
    others = [pair for name in "bcd" for pair in pairs(name, *[SAME] * 30)]
    assert tally(pairs("a", *[FIXED] * 30) + others).verdict == "inconclusive"
