"""`ingest`: read traces, and store them in batches while the next ones are read."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from reviser.errors import InputError, Problem
from reviser.ingest.load.background import Background
from reviser.ingest.load.rows import StagedRun, Stager
from reviser.ingest.load.staging import Staging
from reviser.ingest.load.writer import Writer
from reviser.ingest.options import IngestOptions
from reviser.ingest.reader import Located, Reader
from reviser.ingest.results import Ingested
from reviser.ingest.sources import Source, find_sources
from reviser.ingest.trace import Found
from reviser.store import Store, ingested
from reviser.support.progress import log, progress
from reviser.support.words import count, some

BATCH_BYTES = 64 * 2**20
"""The most in a batch. It bounds the memory, and how long readers wait."""
_ENOUGH_BYTES = 16 * 2**20


def ingest(
    store: Store, paths: Sequence[str | Path], options: IngestOptions | None = None
) -> Ingested:
    """Load files, folders, globs or `-`. Bad records are set aside, unless `strict`."""
    options = options or IngestOptions()
    for name in ("plan", "version"):
        given = getattr(options, name)
        if given is not None and not (given.strip() and given.isprintable()):
            raise InputError(f"--{name} needs a name (got {given!r})")
    if options.version and not all(options.version.split("=")):
        raise InputError(f"--version takes ID or THEIRS=ID (got {options.version!r})")
    if options.pass_at is not None and not options.outcome_from:
        raise InputError("--pass-at needs --outcome-from, to say which score it applies to")
    sources = find_sources(paths, store.path.parents[1])
    scratch = store.path.with_name("ingest")
    reader = Reader(options, verbatim=True, scratch=scratch)
    with store.turn():
        # Only one command has the turn, so a folder that a kill left behind is simply reused.
        scratch.mkdir(exist_ok=True)
        try:
            writer = Writer(options)
            reading = _Reading(sources, reader, Stager(store, options))
            load = _all_or_nothing if options.strict else _batch_by_batch
            load(store, reading, writer, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
    writer.done.notes = list(_notes(reading, writer))
    for note in writer.done.notes:
        log.warning("note: %s", note)
    return writer.done


class _Reading:
    def __init__(self, sources: Sequence[Source], reader: Reader, maker: Stager) -> None:
        self.sources, self.reader, self.maker = sources, reader, maker
        self.problems: list[Problem] = []
        self.incomplete: Counter[str] = Counter()
        self.with_runs: set[str] = set()
        self.with_calls: set[str] = set()

    def batches(self, folder: Path, wanted: Callable[[], bool]) -> Iterator[Staging]:
        """A batch grows until it is `wanted`, since large ones cost less a row."""
        blocks = self._blocks()
        for number, first in enumerate(blocks):
            with closing(Staging(folder / f"{number}.jsonl")) as batch:
                for rows in chain([first], blocks):
                    batch.add(rows)
                    if batch.size > BATCH_BYTES or (batch.size > _ENOUGH_BYTES and wanted()):
                        break
            yield batch

    def _blocks(self) -> Iterator[list[StagedRun]]:
        for located in self._runs():
            if isinstance(located, Problem):
                self.problems.append(located)
            elif rows := self.maker.rows(located, self.problems):
                if isinstance(found := located.runs[0], Found) and found.note:
                    self.reader.notes[located.file, found.note] += 1
                for row in rows:
                    if row.incomplete:
                        self.incomplete[row.incomplete] += 1
                calls = any(row.calls for row in rows)
                (self.with_calls if calls else self.with_runs).add(located.file)
                yield rows

    def _runs(self) -> Iterator[Located | Problem]:
        with progress("Reading (kB)", sum(s.size // 1000 for s in self.sources) or None) as advance:
            for source in self.sources:
                shown = 0
                try:
                    with source.open() as file:
                        for number, located in enumerate(self.reader.read(file, source.name)):
                            yield located
                            if not number % 64:
                                advance(file.tell() // 1000 - shown)
                                shown = file.tell() // 1000
                except InputError as error:
                    yield from error.problems
                advance(max(0, source.size // 1000 - shown))
        yield from self.reader.finish()

    def rejects(self, writer: Writer) -> list[Problem]:
        found = self.problems + writer.done.rejects
        return sorted(found, key=lambda problem: (problem.file or "", problem.line or 0))


def _batch_by_batch(store: Store, reading: _Reading, writer: Writer, scratch: Path) -> None:
    background = Background(store, writer.write)
    background.store(reading.batches(scratch, background.has_room))
    rejects = writer.done.rejects = reading.rejects(writer)
    any_run = reading.with_calls or reading.with_runs
    if rejects and not any_run and not any(problem.line for problem in rejects):
        raise InputError(*rejects)  # no file could be read at all
    with store.write() as con:
        ingested.set_aside(con, [source.name for source in reading.sources], rejects)


def _all_or_nothing(store: Store, reading: _Reading, writer: Writer, scratch: Path) -> None:
    """Read everything first, so that the one transaction waits for no input."""
    batches = list(reading.batches(scratch, wanted=lambda: False))
    if not reading.problems:
        with store.write() as con:
            ingested.use_threads(con, several=True)
            for batch in batches:
                writer.write(con, batch)
            if not writer.done.rejects:
                ingested.set_aside(con, [source.name for source in reading.sources], [])
                return
            raise InputError(*reading.rejects(writer), "nothing was loaded (--strict)")
    raise InputError(*reading.rejects(writer), "nothing was loaded (--strict)")


def _notes(reading: _Reading, writer: Writer) -> Iterator[str]:
    for (file, note), times in list(reading.reader.notes.items())[:20]:
        yield f"{file}: {note}" + (f" ({times} times)" if times > 1 else "")
    for cause, runs in reading.incomplete.most_common(5):
        yield f"{count(runs, 'run')} will make no variant, being incomplete: {cause}"
    quiet = (
        reading.with_calls
        | reading.reader.continuing
        | {problem.file for problem in reading.problems}
    )
    for source in reading.sources:
        if source.name not in quiet:
            holds = "runs, but no tool calls" if source.name in reading.with_runs else "no runs"
            yield f"{source.name} holds {holds}"
    maker, versions = reading.maker, reading.maker.versions
    plans = set(versions.of_plan)
    if guessed := Counter({p: n for p, n in writer.guessed.items() if p not in plans}):
        yield (
            f"no plan was stated for {count(guessed.total(), 'run')}, now stored under "
            f"{_listed(guessed)}. To move them, repeat the command with --plan NAME or "
            "--plan-from ATTRIBUTE"
        )
    if plans and (strangers := set(writer.done.plans) - plans - set(writer.guessed)):
        yield f"the project has no plan named {_listed(Counter(sorted(strangers)))}"
    if versions.unknown:
        yield (
            f"the version of {count(versions.unknown.total(), 'run')} is not stored "
            f"({_listed(versions.unknown)}), so they do not count against the current one. "
            "If they should, repeat the command with --version THEIRS=current --replace"
        )
    if versions.undated:
        yield (
            f"with no version and no time, {count(versions.undated, 'run')} of plans that have "
            "changed count as the current version's. If they are older, repeat the command with "
            "--version ID"
        )
    for plan, runs in versions.older.most_common(5):
        yield (
            f"{count(runs, 'run')} of {plan} started before it last changed "
            f"({versions.since[plan]:%Y-%m-%d %H:%M} UTC), and will not count against the current "
            "version. If that is wrong, repeat the command with --version current"
        )
    if maker.options.outcome_from and not maker.judged:
        yield f"no run has a value for `{maker.options.outcome_from}`"
    if maker.without_input:
        yield (
            f"no `{maker.options.input_from}` was found in {count(maker.without_input, 'run')}, "
            "whose input is left as the trace gives it"
        )
    if writer.kept_inputs:
        yield f"to change the input of {count(writer.kept_inputs, 'stored run')}, add --replace"
    if writer.renamed:
        yield f"{count(writer.renamed, 'run')} had the id of another run, and got the id ID~TAG"
    for column in sorted(reading.reader.unseen_columns):
        yield f"no record has the column {column!r}"


def _listed(counts: Counter[str]) -> str:
    return some(repr(name) for name, _ in counts.most_common())
