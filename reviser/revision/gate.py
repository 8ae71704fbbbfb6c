"""The gate: a rewrite must fix a seen variant, break none, and change nothing unnoticed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from reviser.judging.changes import is_refusal
from reviser.records.pairs import Concern, Pair
from reviser.records.revision import Decision
from reviser.support.words import some

FIXES_NONE = "fixes no seen variant"
_SIGNIFICANT = 0.05
_CONCERNS: dict[Concern, str] = {
    "wrong_write": "makes a new wrong write",
    "blind_write": "writes after a failed read",
    "hidden_error": "hides an error, or does nothing where it crashed",
    "assumption": "goes on where the old version stopped itself",
    "new_stop": "stops where the old version did not",
    "inexact": "writes what the engine's trace does not show",
    "writes": "writes differently",
    "partial": "is cut short after a write",
    "output": "returns something else",
}


class Ruling(NamedTuple):
    decision: Decision
    detail: str
    fixed: int
    broken: int


def decide(
    pairs: Sequence[Pair], probes: Sequence[Pair] = (), net: bool = False, restored: int = 0
) -> Ruling:
    """Judge by the seen variants or, where they had no fault to fix, by the probes.

    With `net`, a rewrite may break some variants if it fixes more than chance would explain.
    `restored` counts the runs from before a tool changed that only the rewrite repeats today.
    """
    fixed, broken, lost = (_those(pairs, change) for change in ("fixed", "broken", "lost"))
    refused = [pair for pair in pairs if is_refusal(pair)]
    asking = [pair for pair in pairs if pair.unreviewed]
    gains = bool(broken) and sign_test(len(fixed), len(broken)) <= _SIGNIFICANT

    def ruling(decision: Decision, detail: str) -> Ruling:
        return Ruling(decision, detail + _set_aside(pairs), len(fixed), len(broken))

    if refused:
        return ruling("rejected", f"a review found it wrong on seen {_variants(refused)}")
    if not all(pair.unreviewed for pair in broken) and not (net and gains):
        detail = f"breaks seen {_variants(broken)}; fixes {len(fixed)}"
        if gains:
            detail += '; that is a net gain, which `gate = "net"` under [scoring] accepts'
        return ruling("rejected", detail)
    if lost:
        cause = lost[0].after.error
        return ruling(
            "rejected", f"makes seen {_variants(lost)} unmeasurable ({cause}); fixes {len(fixed)}"
        )
    # Where nothing is gained, a write that an expectation calls wrong is not worth a question.
    if asking and (fixed or any(pair.concern != "wrong_write" for pair in asking)):
        said = [
            f"{words} on {len(some)}"
            for concern, words in _CONCERNS.items()
            if (some := [pair for pair in asking if pair.concern == concern])
        ]
        detail = f"{', '.join(said)} of {len(pairs)} seen variants; fixes {len(fixed)}"
        return ruling("needs_review", detail)
    if asking:
        return ruling("rejected", f"{FIXES_NONE}, and writes wrongly on {_variants(asking)}")
    if fixed:
        detail = (
            f"fixes {len(fixed)} of {len(pairs)} seen variants and breaks {len(broken) or 'none'}"
        )
        if changed := _those(pairs, "changed"):
            detail += f"; changes {len(changed)} more, like those that were approved"
        return ruling("accepted", detail)
    cured = _those(probes, "fixed")
    harmless = not _those(probes, "broken") and not _those(probes, "lost")
    if restored and harmless:
        runs = f"{restored} of the runs from before a tool changed"
        return ruling(
            "accepted", f"repeats {runs} on today's tools, where the old version does not"
        )
    if cured and harmless:
        detail = f"survives an injected error in {len(cured)} more probes, and breaks none"
        return ruling("accepted", detail)
    if not pairs:
        advice = "`reviser variants` makes them from traces"
        return ruling("rejected", f"the plan has no seen variant to judge it by; {advice}")
    unknown = [p for p in pairs if p.change == "same" and p.after.outcome == "unmeasurable"]
    if unknown:
        detail = f"{_variants(unknown)} cannot be measured ({unknown[0].after.error})"
        return ruling("rejected", f"{FIXES_NONE}; {detail}")
    return ruling("rejected", FIXES_NONE)


def sign_test(fixed: int, broken: int) -> float:
    """The chance of so many gains or more among the flips, were each the toss of a coin."""
    flips = fixed + broken
    return sum(math.comb(flips, gains) for gains in range(fixed, flips + 1)) / (1 << flips)


def _those(pairs: Sequence[Pair], change: str) -> list[Pair]:
    return [pair for pair in pairs if pair.change == change]


def _set_aside(pairs: Sequence[Pair]) -> str:
    aside = [pair.set_aside for pair in pairs if pair.set_aside]
    return f"; {len(aside)} set aside ({aside[0]})" if aside else ""


def _variants(pairs: Sequence[Pair]) -> str:
    named = some((pair.variant for pair in pairs), 3)
    return f"variants {named}" if len(pairs) > 1 else f"variant {named}"
