"""Judging a finished run against its variant's expectations."""

from collections import Counter
from collections.abc import Callable
from statistics import fmean

from reviser.errors import Unmeasurable
from reviser.execution.differences import EXACT, Leeway, differences, equal
from reviser.execution.session import describe
from reviser.execution.tools import World
from reviser.records import Json, Run, Variant

MAX_MISMATCHES = 50
BLIND = (
    "the variant expects `effects`, but the tools have no snapshot(); "
    "add one, or list the tools in `tools.reads` and `tools.writes`"
)
_EFFECT_KINDS = {"missing": "removed", "extra": "added", "wrong": "changed", "order": "reordered"}


def effects_between(start: Json, end: Json, leeway: Leeway = EXACT) -> list[dict[str, Json]] | None:
    """What a run did to the world, if the world can be seen."""
    if end is None:
        return None
    return [
        {
            "kind": _EFFECT_KINDS[d["kind"]],
            "path": d["path"],
            "value": d.get("actual", d.get("expected")),
        }
        for d in differences(leeway.pruned(start), leeway.pruned(end))
    ]


def judge(
    run: Run, variant: Variant, end: Json, fresh: Callable[[], World], leeway: Leeway
) -> None:
    """Set the run's mismatches, scores and outcome. `end` is the world's final snapshot."""
    expect = variant.expect
    found: dict[str, list[dict[str, Json]]] = {}
    if "status" in expect and run.status != expect["status"]:
        wrong = {"kind": "wrong", "path": "", "expected": expect["status"], "actual": run.status}
        found["status"] = [wrong]
    if "output" in expect and run.status == "completed":
        found["output"] = list(differences(expect["output"], run.output, leeway))
    elif expect.get("output") is not None and "status" in expect:
        found["output"] = [{"kind": "missing", "path": "", "expected": expect["output"]}]
    if "effects" in expect:
        if end is None:
            raise Unmeasurable(BLIND)
        wanted = _snapshot_after(expect["effects"], fresh(), strict=True)
        found["effects"] = list(differences(wanted, end, leeway))
    if "calls" in expect:
        made = [{"tool": call.tool, "args": call.args} for call in run.calls]
        found["calls"] = list(differences(expect["calls"], made, leeway))
        if "effects" in expect:
            right: bool | None = not found["effects"]
        elif end is not None:
            right = equal(_snapshot_after(expect["calls"], fresh(), strict=False), end, leeway)
        else:
            right = None
        run.scores = _scores(expect["calls"], made, right, leeway)
    mismatches = [{"on": on, **one} for on, some in found.items() for one in some]
    run.mismatches = mismatches[:MAX_MISMATCHES]
    if mismatches or run.status != expect.get("status", "completed"):
        run.outcome = "fail"
    else:
        run.outcome = "pass" if expect else "unknown"


def condemned(variant: Variant) -> dict[str, Json] | None:
    """What a recorded run did that was labelled wrong, with no word of what would be right."""
    if variant.recording is None or not isinstance(variant.state, dict):
        return None
    wrong = variant.state.get("labelled_wrong")
    return wrong if isinstance(wrong, dict) else None


def repeats(
    run: Run, wrong: dict[str, Json], end: Json, fresh: Callable[[], World], leeway: Leeway
) -> bool:
    """Whether the run returned and wrote just what the condemned one did."""
    writes = _snapshot_after(wrong.get("effects", []), fresh(), strict=True)
    return equal(wrong.get("output", run.output), run.output, leeway) and equal(writes, end, leeway)


def _snapshot_after(calls: list[dict[str, Json]], world: World, strict: bool) -> Json:
    for call in calls:
        try:
            world.call(call["tool"], call["args"])
        except Exception as error:
            if strict:
                cause = f"the expected effect {call['tool']} cannot be made: {describe(error)}"
                raise Unmeasurable(cause) from error
    return world.snapshot()


def _scores(
    wanted: list[dict[str, Json]], made: list[dict[str, Json]], effects: bool | None, leeway: Leeway
) -> dict[str, float]:
    """Orchestration accuracy: half the mean of three trace checks, half the side effects.

    Where the world cannot be seen, the trace checks are all of it.
    """
    wanted_tools, made_tools = [c["tool"] for c in wanted], [c["tool"] for c in made]
    scores = {
        "tools": float(Counter(wanted_tools) == Counter(made_tools)),
        "order": float(wanted_tools == made_tools),
        "arguments": float(all(any(equal(w, m, leeway) for m in made) for w in wanted)),
    }
    trace = fmean(scores.values())
    if effects is None:
        return scores | {"orchestration": trace}
    return scores | {"effects": float(effects), "orchestration": (trace + effects) / 2}
