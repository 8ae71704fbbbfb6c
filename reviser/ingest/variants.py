"""`variants`: ingested runs as variants that replay them."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from reviser.errors import InputError, Problem
from reviser.ingest.variants_file import VariantsFile
from reviser.progress import progress
from reviser.project import Project, load_project
from reviser.project.settings.execution import Tools, named_arguments
from reviser.records import Json, dumps, input_key
from reviser.store import Connection, Store, rows
from reviser.store.database import Row

LIMIT = 200
MAX_BYTES = 2**20
_CANDIDATES = Path(__file__).with_suffix(".sql")


@dataclass
class PlanVariants:
    plan: str
    runs: int
    """Those ingested."""
    made: int = 0
    seen: int = 0
    """Of those made."""
    labelled: int = 0
    """Of those made."""
    updated: int = 0
    """Made earlier, and given a new label or expectation."""
    kept: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    """Runs by the reason that they have no variant."""


@dataclass(frozen=True)
class MadeVariants:
    made: int
    updated: int
    skipped: int
    plans: list[PlanVariants]
    unclassified: list[str]
    """Recorded tools that neither `tools.reads` nor `tools.writes` names."""


def make_variants(
    root: Path, names: Sequence[str] | None = None, limit: int = LIMIT, dry_run: bool = False
) -> MadeVariants:
    """Give each plan up to `limit` variants from its ingested runs, and refresh earlier ones."""
    if not (root / "reviser.toml").is_file():
        load_project(root)  # which says how to start one
    store = Store(root.resolve())
    if not store.path.exists():
        raise _nothing_ingested()
    with store.turn():
        project = load_project(root)
        sql = "SELECT plan, count(*) AS runs FROM _runs WHERE origin = 'ingest' GROUP BY plan"
        counts = {row["plan"]: row["runs"] for row in store.query(f"{sql} ORDER BY plan")}
        if not counts:
            raise _nothing_ingested()
        plans = [plan for plan in project.select(names) if names or plan.name in counts]
        results, files, tools = [], [], set[str]()
        with progress("Making variants", len(plans)) as advance:
            for plan in plans:
                results.append(PlanVariants(plan.name, counts.get(plan.name, 0)))
                files.append(VariantsFile(plan))
                tools |= _fill(files[-1], results[-1], project, store, limit)
                advance(1)
        for file in () if dry_run else files:
            file.save()
    for name, runs in {} if names else counts.items():
        if name not in project.plans:
            results.append(PlanVariants(name, runs, skipped={"of a plan with no folder": runs}))
    return MadeVariants(
        made=sum(result.made for result in results),
        updated=sum(result.updated for result in results),
        skipped=sum(sum(result.skipped.values()) for result in results),
        plans=results,
        unclassified=sorted(t for t in tools if project.config.tools.kind(t) == "unclassified"),
    )


def _fill(
    file: VariantsFile, result: PlanVariants, project: Project, store: Store, limit: int
) -> set[str]:
    """Put one plan's new and changed variants in its file, and name the tools that they call."""
    plan = file.plan
    taken = {variant.id: variant for variant in plan.variants}
    splits = {input_key(variant.input): variant.split for variant in plan.variants}
    skipped: Counter[str] = Counter()
    with store.read() as con:
        fixed = [{"input_key": key, "split": split} for key, split in splits.items()]
        ranked = con.execute(_CANDIDATES.read_text(), {"plan": plan.name, "fixed": dumps(fixed)})
        old, new = {}, {}
        for run_id, variant_id, split, labelled, inputless in ranked.fetchall():
            if variant_id in taken:
                old[run_id] = variant_id, taken[variant_id].split
            elif inputless:
                skipped["with no input recorded"] += 1
            else:
                new[run_id] = variant_id, split, labelled
        room = max(0, limit - len(old))
        for _, _, labelled in list(new.values())[room:]:
            skipped["labelled, but over the limit" if labelled else "over the limit"] += 1
        chosen = old | {run_id: new[run_id][:2] for run_id in list(new)[:room]}
        runs, recordings = _fetch(con, list(chosen))
    tools = set()
    for run_id, (variant_id, split) in chosen.items():
        run, recording = runs[run_id], recordings[run_id]
        variant = _variant(variant_id, split, run, recording, project.config.tools)
        if run_id in old:
            changed = file.replace(variant)
            result.updated += changed
            result.kept += not changed
        elif len(json.dumps(variant)) > MAX_BYTES:
            skipped[f"larger than {MAX_BYTES // 2**20} MB"] += 1
            continue
        else:
            file.append(variant)
            result.made += 1
            result.seen += split == "seen"
            result.labelled += "expect" in variant or "state" in variant
        tools |= {call["tool"] for call in recording}
    result.skipped = dict(sorted(skipped.items()))
    return tools


def _fetch(con: Connection, ids: list[str]) -> tuple[dict[str, Row], dict[str, list[Row]]]:
    among = "run_id IN (SELECT unnest(from_json(?, '[\"VARCHAR\"]')))"
    runs = rows(con, f"FROM runs WHERE origin = 'ingest' AND {among}", [dumps(ids)])
    recordings = defaultdict(list)
    for call in rows(con, f"FROM calls WHERE {among} ORDER BY seq", [dumps(ids)]):
        # A result that only reads like an error was returned to the plan, not raised.
        raised = call["error"] is not None and not call["error_inferred"]
        ending = {"error": call["error"]} if raised else {"result": call["result"]}
        recordings[call["run_id"]].append({"tool": call["tool"], "args": call["args"], **ending})
    return {run["run_id"]: run for run in runs}, recordings


def _variant(id: str, split: str, run: Row, recording: list[Row], tools: Tools) -> dict[str, Json]:
    variant = {"id": id, "split": split, "input": {} if run["input"] is None else run["input"]}
    if run["started_at"]:
        variant["now"] = run["started_at"].isoformat()
    # A null output may only mean that the trace did not keep it.
    did = {} if run["output"] is None or run["status"] != "completed" else {"output": run["output"]}
    did["effects"] = [
        {"tool": call["tool"], "args": named_arguments(call["args"])}
        for call in recording
        if "error" not in call and tools.kind(call["tool"]) != "read"
    ]
    expect = {}
    if run["labelled"] and run["outcome"] == "pass":
        expect = did | ({} if run["status"] == "completed" else {"status": run["status"]})
    elif run["labelled"] and run["outcome"] == "fail" and run["status"] == "completed":
        feedback = {"feedback": run["feedback"]} if run["feedback"] else {}
        variant["state"] = {"labelled_wrong": did | feedback}
    # If a wrong run gave the expected output, the fault is in its writes, and that is no test.
    if run["expected"] is not None and not (
        "state" in variant and run["expected"] == run["output"]
    ):
        expect["output"] = run["expected"]
    if expect:
        variant["expect"] = expect
    return variant | {"recording": recording, "note": f"From run {run['run_id']}"}


def _nothing_ingested() -> InputError:
    return InputError(Problem("no traces have been ingested; start with `reviser ingest PATH`"))
