"""Past runs: numbered files with a JSON line for each case, as `gate --json` prints them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tracetwin.replay.runs.statistics import Tally
from tracetwin_evaluators.errors import InputError, file_errors

if TYPE_CHECKING:
    from tracetwin.replay.runs.results import CaseResult

RUNS_KEPT = 100
_FROM_THE_END = {"latest": 1, "previous": 2}


class _Outcome(msgspec.Struct):
    passed: bool
    passes: int | None = None
    repeats: int = 1


def result_line(result: "CaseResult") -> dict[str, Any]:
    return {
        "id": result.case,
        "passed": result.green,
        "status": result.status,
        "reason": result.reason,
        "passes": result.passes,
        "repeats": len(result.counted),
        "assumed": result.assumed,
        "testable": result.testable,
        "evidence": result.evidence,
        "baseline": result.baseline,
        "steps": result.steps,
        "branch": result.branch,
        "shadow": result.shadow,
        "attempts": result.attempts,
    }


class History:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def prepared(self) -> Path:
        """The folder, which holds transcripts and so is kept from other users and from git."""
        with file_errors(self._folder):
            if not self._folder.is_dir():
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self._folder / ".gitignore").write_text("*\n")
        return self._folder

    def record(self, results: Sequence["CaseResult"]) -> Path:
        lines = msgspec.json.Encoder().encode_lines(map(result_line, results))
        runs = self._runs()
        number = max(runs, default=0)
        with file_errors(self.prepared()):
            while True:
                path = self._folder / f"run-{(number := number + 1)}.jsonl"
                try:
                    with path.open("xb") as file:
                        file.write(lines)
                    break
                except FileExistsError:  # Another run has just taken the number.
                    continue
            for old in sorted(runs)[: 1 - RUNS_KEPT]:
                runs[old].unlink(missing_ok=True)
        return path

    def find(self, name: str) -> Path:
        """A file, or a run by its number, `latest` or `previous`."""
        if Path(name).exists() or not (name.isdecimal() or name in _FROM_THE_END):
            return Path(name)
        runs = self._runs()
        if name.isdecimal() and int(name) in runs:
            return runs[int(name)]
        if name in _FROM_THE_END and len(runs) >= _FROM_THE_END[name]:
            return runs[sorted(runs)[-_FROM_THE_END[name]]]
        kept = f"runs {min(runs)} to {max(runs)} are" if runs else "none is"
        raise InputError(f'there is no run "{name}"; {kept} kept here', self._folder)

    def _runs(self) -> dict[int, Path]:
        numbered = {p.stem.removeprefix("run-"): p for p in self._folder.glob("run-*.jsonl")}
        return {int(number): path for number, path in numbered.items() if number.isdecimal()}


def read_tallies(path: Path, key: str = "id") -> dict[str, Tally]:
    """The outcomes in a file of `{id, passed}` lines. Lines with one id are its trials."""
    tallies: dict[str, Tally] = {}
    try:
        with file_errors(path), path.open(encoding="utf-8-sig") as lines:
            for id, (passes, trials) in _outcomes(lines, key, path):
                before = tallies.get(id, Tally(0, 0))
                tallies[id] = Tally(before.passes + passes, before.trials + trials)
    except UnicodeDecodeError:
        raise InputError("is not UTF-8 text; save it as UTF-8", path) from None
    if not tallies:
        raise InputError("holds no results", path)
    return tallies


def _outcomes(lines: Iterable[str], key: str, path: Path) -> Iterator[tuple[str, Tally]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            # Unlike msgspec, `json` takes the NaN that other tools write into their own fields.
            fields = msgspec.convert(json.loads(line), dict[str, Any])
            record = {name.lower(): value for name, value in fields.items()} | fields
            if record.get("passed") in (0.0, 1.0):
                record["passed"] = bool(record["passed"])
            outcome = msgspec.convert(record, _Outcome, strict=False)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            cause = f'expected a line like {{"{key}": "a", "passed": true}}: {error}'
            raise InputError(cause, path, number) from None
        if type(record.get(key)) not in (str, int):
            raise InputError(f'"{key}" should be text or a whole number', path, number)
        if not 0 <= (outcome.passes or 0) <= outcome.repeats or not 1 <= outcome.repeats <= 1000:
            raise InputError(
                '"passes" should be at most "repeats", and that 1 to 1000', path, number
            )
        passes = outcome.passed * outcome.repeats if outcome.passes is None else outcome.passes
        yield str(record[key]), Tally(passes, outcome.repeats)
