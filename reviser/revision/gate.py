"""The gate: a revision must fix a seen variant, and break none."""

from collections.abc import Sequence

from reviser.records.pairs import Pair
from reviser.revision.decisions import Revision


def decide(revision: Revision, pairs: Sequence[Pair], probes: Sequence[Pair] = ()) -> None:
    """Judge by the seen variants or, where they had no fault to fix, by the probes."""
    fixed, broken, lost = (_variants(pairs, change) for change in ("fixed", "broken", "lost"))
    revision.fixed, revision.broken, revision.decision = len(fixed), len(broken), "rejected"
    cured = _variants(probes, "fixed")
    if broken:
        revision.detail = f"breaks seen {_some(broken)}; fixes {len(fixed)}"
    elif lost:
        revision.detail = f"makes seen {_some(lost)} unmeasurable; fixes {len(fixed)}"
    elif fixed:
        revision.decision = "accepted"
        revision.detail = f"fixes {len(fixed)} of {len(pairs)} seen variants and breaks none"
    elif cured and not _variants(probes, "broken") and not _variants(probes, "lost"):
        revision.decision = "accepted"
        revision.detail = f"survives an injected error in {len(cured)} more probes, and breaks none"
    elif pairs:
        revision.detail = "fixes no seen variant"
    else:
        revision.detail = (
            "the plan has no seen variant to judge it by; `reviser variants` makes them from traces"
        )


def _variants(pairs: Sequence[Pair], change: str) -> list[str]:
    return [pair.variant for pair in pairs if pair.change == change]


def _some(ids: list[str]) -> str:
    more = f" and {len(ids) - 3} more" if len(ids) > 3 else ""
    return f"variant{'s' * (len(ids) > 1)} {', '.join(ids[:3])}{more}"
