"""What differs between two versions' runs of a plan, and which differences need somebody's word.

Pairs that differ in the same way form a group, and one answer stands for its group.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from reviser.judging.edits import Edit
from reviser.records import digest
from reviser.records.documents import Effect, Right
from reviser.records.pairs import Concern, Pair
from reviser.records.trace import Footprint
from reviser.records.values import leaves


@dataclass(frozen=True)
class Contrast:
    """The two runs of a pair, where both got far enough to be set side by side."""

    pair: Pair
    old: Footprint
    new: Footprint

    @classmethod
    def of(cls, pair: Pair) -> "Contrast | None":
        old, new = pair.before.footprint, pair.after.footprint
        if new and not old and pair.before.halt == "unrecorded":
            # It was cut short before it had done anything.
            old = replace(new, partial=True, unexpected=[], failed_calls=0, caught=0, failed=[])
        return cls(pair, old, new) if old and new else None

    @cached_property
    def added(self) -> list[Effect]:
        return _less(self.pair.after.effects, self.pair.before.effects)

    @cached_property
    def dropped(self) -> list[Effect]:
        """A partial run might have gone on to make the rest."""
        return [] if self.new.partial else _less(self.pair.before.effects, self.pair.after.effects)

    @property
    def writes_differ(self) -> bool:
        """Their order counts too."""
        return digest(self.pair.before.effects or []) != digest(self.pair.after.effects or [])

    @property
    def recovered(self) -> bool:
        return self.pair.before.status != "completed" == self.pair.after.status

    @property
    def stopped(self) -> bool:
        """Whether the new run ended in an error, where the old one completed."""
        ends = self.pair.after.status != "completed" == self.pair.before.status
        return ends and not self.new.partial

    @property
    def swallowed(self) -> bool:
        """Whether the new run carried on past an error that the old one did not."""
        carried_on = self.old.failed_calls if self.pair.before.status == "completed" else 0
        return self.new.failed_calls > carried_on or self.new.caught > self.old.caught

    @property
    def differs(self) -> bool:
        ends = self.pair.before.status != self.pair.after.status or self.new.partial
        return ends or self.writes_differ or self.old.output != self.new.output or self.new.inexact

    @cached_property
    def group(self) -> str:
        """It depends on no label, so that answering a question leaves its pair in the group."""
        added, dropped = ({target(e) for e in some} for some in (self.added, self.dropped))
        grew = (len(self.added) > len(self.dropped)) - (len(self.added) < len(self.dropped))
        endings = [side.status == "completed" for side in (self.pair.before, self.pair.after)]
        traits = self.new.partial, self.new.wrote_blind, self.recovered and self.swallowed
        answers_otherwise = all(endings) and self.old.output != self.new.output
        return digest(
            endings,
            traits,
            answers_otherwise,
            sorted(added),
            sorted(dropped),
            grew,
            self.writes_differ,
        )[:8]


def target(effect: Effect) -> str:
    """The tool that made a write or, for a change to a snapshot, its place without any ids."""
    value = effect["value"]
    if isinstance(value, dict) and value.keys() == {"tool", "args"}:
        return str(value["tool"])
    return re.sub(r"[^.\[\]]*[\d@][^.\[\]]*", "*", effect["path"]) or "the world"


def classify(
    pairs: Sequence[Pair],
    answers: Mapping[str, Right],
    old_source: str,
    new_source: str,
    careful: bool = False,
) -> list[Pair]:
    """One plan's pairs, with their concerns and groups. No unseen pair bears on a seen one.

    With `careful`, what a run writes once it no longer crashes is always a concern.
    """
    marked: dict[str, Pair] = {}
    for split in ("unseen", "seen"):
        known = [pair for pair in pairs if pair.split in ("seen", split)]
        if any(pair.split == split for pair in known):
            found = _Plan(known, answers, old_source, new_source).marked(careful)
            marked |= {pair.variant: pair for pair in found if pair.split == split}
    return [marked[pair.variant] for pair in pairs]


def answers_needed(runs: int) -> int:
    """One answer is too little to stand for a large group of seen runs."""
    return 1 if runs < 10 else 2


def is_refusal(pair: Pair) -> bool:
    """Whether the answer about this pair tells against the new version."""
    if pair.answer != "neither" or not (contrast := Contrast.of(pair)):
        return pair.answer == "before"
    return bool(contrast.added) or contrast.recovered


class _Plan:
    def __init__(
        self, pairs: Sequence[Pair], answers: Mapping[str, Right], old_source: str, new_source: str
    ) -> None:
        self._edit = Edit(old_source, new_source)
        self._pairs = [
            _without_outdated(replace(p, answer=answers.get(p.question_id))) for p in pairs
        ]
        counted = (p for p in self._pairs if not p.set_aside and p.before.run_id != p.after.run_id)
        contrasts = [contrast for pair in counted if (contrast := Contrast.of(pair))]
        self._differing = {c.pair.variant: c for c in contrasts if c.differs}
        self._writes = any(p.before.effects or p.after.effects for p in pairs)
        self._ever_completes = any(pair.after.status == "completed" for pair in pairs)
        self._cured = {_crash(c.pair) for c in contrasts if c.recovered and c.added}
        """The old version's crashes after which the new one was seen to do more work."""
        self._idle_outputs = {
            pair.before.footprint.output
            for pair in pairs
            if pair.before.footprint and pair.before.good and not pair.before.effects
        }
        self._nulls: dict[str, int] = {}
        """The most nulls that the old version put in one write, by its target."""
        for effect in (effect for pair in pairs for effect in pair.before.effects or ()):
            count = list(leaves(effect["value"])).count(None)
            self._nulls[target(effect)] = max(count, self._nulls.get(target(effect), 0))

    def marked(self, careful: bool) -> Iterator[Pair]:
        concerns = {name: self._concern(c) for name, c in self._differing.items()}
        seen = [c for c in self._differing.values() if c.pair.split == "seen"]
        if careful or any(concerns[c.pair.variant] or c.pair.answer for c in seen):
            # Where a rewrite does more than cure crashes, what the cured runs write is new too.
            for name, c in self._differing.items():
                if c.recovered and c.added and not (c.new.covers_writes or concerns[name]):
                    concerns[name] = "writes"
        approved = _approved(seen)
        # Only a word about a write that an expectation forbids can excuse others like it.
        excused = {c.group for c in seen if c.pair.answer in ("after", "both") and c.new.unexpected}
        for pair in self._pairs:
            if not (found := self._differing.get(pair.variant)):
                yield pair
                continue
            concern = None if pair.answer else concerns[pair.variant]
            agreed = found.group in (excused if concern == "wrong_write" else approved)
            settled = agreed if concern else pair.answer in ("after", "both")
            yield replace(pair, concern=concern, group=found.group, settled=settled)

    def _concern(self, contrast: Contrast) -> Concern | None:
        before, after = contrast.pair.before, contrast.pair.after
        old, new = contrast.old, contrast.new
        if before.outcome == "unmeasurable" and not old.unjudged and not old.partial:
            return None
        if old.partial and not contrast.added:
            return None
        if before.good and after.outcome == "fail":
            return "new_stop" if self._may_rightly_stop(contrast) else None
        if new.inexact:
            return "inexact"
        if new.covers_writes and after.outcome == "fail":
            return "wrong_write" if Counter(new.unexpected) - Counter(old.unexpected) else None
        if new.partial and after.outcome != "pass":
            asks = not new.covers_writes and (contrast.added or before.good)
            return "partial" if asks else None
        if new.covers_writes:
            # Nothing can have relied on an output that was not there.
            kept = new.covers_output or not before.good or old.blank or old.output == new.output
            return None if kept else "output"
        if new.wrote_blind and contrast.added:
            return "blind_write"
        if contrast.recovered and not old.partial:
            return self._recovery(contrast) or ("writes" if new.unjudged else None)
        if contrast.writes_differ:
            return "writes"
        judged = new.covers_output or after.status != "completed"
        return None if judged or old.output == new.output else "output"

    def _may_rightly_stop(self, contrast: Contrast) -> bool:
        """That a run completed does not make it right. Any other failure leaves nothing to ask."""
        before, after = contrast.pair.before, contrast.pair.after
        if before.outcome != "unknown" or not self._ever_completes:
            return False
        meant = after.status == "assumption_failed" or self._edit.now_raises(after.line)
        no_longer_swallows = bool(contrast.old.failed_calls and contrast.new.failed_calls)
        return meant or no_longer_swallows

    def _recovery(self, contrast: Contrast) -> Concern | None:
        """A run that crashed now completes. That needs no word if it plainly did its work."""
        pair, old, new, edit = contrast.pair, contrast.old, contrast.new, self._edit
        made = Counter(map(digest, pair.after.effects or ()))
        repeated = any(made[digest(effect)] > 1 for effect in contrast.added)
        if contrast.dropped or repeated or any(map(self._is_invented, contrast.added)):
            return "writes"
        vouched = pair.after.outcome == "pass"
        unguarded = set(old.failed) - set(new.held) or edit.drops_a_raise(pair.before.line)
        if unguarded and (contrast.added or not vouched):
            return "assumption"
        if contrast.added:
            return "hidden_error" if new.failed_calls or new.caught_broadly else None
        if vouched and not self._writes:
            return None
        if contrast.swallowed:
            return "hidden_error"
        # With nothing to do, a run rightly does nothing; but so does one that only gives up.
        if not new.blank and edit.nothing_followed(pair.before.line):
            return None
        if edit.adds_a_return and new.output not in self._idle_outputs:
            return "hidden_error"
        retried = old.outage in new.answers
        shown = _crash(pair) in self._cured if self._writes else not new.blank
        return None if retried or shown else "hidden_error"

    def _is_invented(self, effect: Effect) -> bool:
        """Whether a write has a tool, a constant or a null that only the rewrite accounts for."""
        values = list(leaves(effect["value"]))
        nulls = self._nulls.get(target(effect))
        if nulls is not None and values.count(None) > nulls:
            return True
        tool = target(effect) if effect["path"] == "writes[]" else None
        return self._edit.could_invent(tool, values)


def _approved(seen: Sequence[Contrast]) -> set[str]:
    """The groups that have had enough answers in the new version's favour.

    That both runs of a harmless pair were wrong says little, and counts as half an answer. Where
    the new one stopped, it says nothing of the other runs that are stopped.
    """
    sizes = Counter(contrast.group for contrast in seen)
    halves: Counter[str] = Counter()
    for contrast in seen:
        pair = contrast.pair
        if pair.answer in ("after", "both"):
            halves[contrast.group] += 2
        elif pair.answer == "neither" and not (is_refusal(pair) or contrast.stopped):
            halves[contrast.group] += 1
    return {g for g, count in halves.items() if count >= 2 * answers_needed(sizes[g])}


def _without_outdated(pair: Pair) -> Pair:
    """A recording from before a tool changed cannot speak against a plan for today's tool."""
    before, after = pair.before, pair.after
    outdated = before.outdated or after.outdated
    alike = before.conduct == after.conduct
    return replace(pair, set_aside=outdated) if outdated and not alike else pair


def _crash(pair: Pair) -> object:
    return pair.before.line or re.sub(r"\d+", "", pair.before.error or "")[:40]


def _less(some: list[Effect] | None, others: list[Effect] | None) -> list[Effect]:
    left, rest = Counter(map(digest, others or ())), []
    for effect in some or ():
        left[key := digest(effect)] -= 1
        if left[key] < 0:
            rest.append(effect)
    return rest
