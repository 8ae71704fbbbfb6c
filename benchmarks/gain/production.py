"""Score recorded rewrites on WorkBench as a team in production has it: traces, and no labels.

    python benchmarks/gain/production.py FOLDER [CASE...]

FOLDER holds production.py, which makes the traces, stands in for a reviewer who knows the right
answers, and gives the true score. It is not changed. docs/gain.md has the method and the figures.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import textwrap
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    rounds: tuple[Path, ...] = ()
    """The replies to each `revise`, from FOLDER. With none, each plan has its errors hidden."""
    live: bool = True
    reviews: Path | None = None
    """A model's replies to the review, in place of true answers."""
    world: str = "drifted.py:DriftedOffice"
    gate: str = "strict"


EARLIER, FRESH = Path("replies.jsonl"), HERE / "replies-production.jsonl"
E = Case((HERE / "replies-world-e.jsonl",), world=f"{HERE}/worlds/world_e.py:OfficeE")
F = Case((HERE / "replies-world-f.jsonl",), world=f"{HERE}/worlds/world_f.py:OfficeF")
CASES = {
    "recordings": Case((EARLIER,), live=False),
    "live": Case((EARLIER,)),
    "fresh": Case((FRESH,)),
    "careful": Case((FRESH,), gate="careful"),
    "second": Case((FRESH, HERE / "replies-second.jsonl")),
    "model": Case((FRESH,), reviews=HERE / "replies-review.jsonl"),
    "hidden": Case(live=False),
    "hidden-live": Case(),
    "e": E,
    "e-careful": replace(E, gate="careful"),
    "f": F,
    "f-careful": replace(F, gate="careful"),
}


def python(*words: object, given: str = "") -> str:
    command = [sys.executable, "-B", *map(str, words)]
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def reviser(root: Path, *words: object) -> str:
    return python("-m", "reviser", "-C", root, *words)


def prepare(folder: Path, root: Path, world: str) -> None:
    python(folder / "production.py", "make", root, "--world", world)
    reviser(root, "ingest", root / "traces.jsonl")
    reviser(root, "variants")


def hiding_replies(root: Path) -> Path:
    """Each plan as it is, but with every error swallowed."""
    lines = []
    for path in sorted(root.glob("plans/*/plan.py")):
        wrapper = """

            def run(inputs, tools):
                try:
                    return unguarded(inputs, tools)
                except Exception:
                    return None
            """
        source = path.read_text().replace("def run(", "def unguarded(") + textwrap.dedent(wrapper)
        lines.append(json.dumps({"plan": path.parent.name, "text": f"```python\n{source}```"}))
    (root / "hiding.jsonl").write_text("\n".join(lines))
    return root / "hiding.jsonl"


def answer_all(script: Path, root: Path) -> None:
    while answers := python(script, "answer", root, given=reviser(root, "review", "--json")):
        (root / "answers.jsonl").write_text(answers)
        reviser(root, "review", "--answers", root / "answers.jsonl")


def answer_by_model(script: Path, root: Path, replies: Path) -> dict[str, object]:
    """Also counts how often the model agreed with the truth."""
    truth = python(script, "answer", root, given=reviser(root, "review", "--json"))
    (root / "answers.log").unlink()
    reviser(root, "review", "--replies", replies)
    said = {
        question: right
        for path in root.glob("plans/*/variants.jsonl")
        for line in path.read_text().splitlines()
        for question, right in json.loads(line).get("label", {}).get("answers", {}).items()
    }
    right = {answer["id"]: answer["right"] for answer in map(json.loads, truth.splitlines())}
    agreed = sum(right[question] == answer for question, answer in said.items())
    return {"questions": len(right), "model_answers": len(said), "agreed": agreed}


def measure(folder: Path, root: Path, case: Case) -> dict[str, object]:
    """`root` is a prepared project, which this uses up."""
    script, config = folder / "production.py", root / "reviser.toml"
    text = config.read_text() + f'\n[scoring]\ngate = "{case.gate}"\n'
    config.write_text(text.replace("live = false", 'live = "reads"') if case.live else text)
    found: dict[str, object] = {}
    for replies in case.rounds or [hiding_replies(root)]:
        reviser(root, "revise", "--replies", folder / replies)
        if case.reviews:
            found |= answer_by_model(script, root, case.reviews)
        elif case.rounds:
            answer_all(script, root)
        rows = reviser(root, "sql", "SELECT decision FROM revisions WHERE latest", "--json")
        found["decisions"] = Counter(row["decision"] for row in json.loads(rows))
        reviser(root, "promote")
    return found | json.loads(python(script, "score", root))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    folder = options.folder.resolve()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.cases or CASES:
            case = CASES[name]
            prepared = Path(scratch, case.world.rpartition(":")[2])
            if not prepared.exists():
                prepare(folder, prepared, case.world)
            root = Path(shutil.copytree(prepared, Path(scratch, name)))
            print(json.dumps({"case": name} | measure(folder, root, case)), flush=True)


if __name__ == "__main__":
    main()
