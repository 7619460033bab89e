"""One case, set up and ready: what an interface's benchmarks ask with and report to."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.claude_mem import ClaudeMem
from benchmarks.datasets import Questions
from benchmarks.repositories import Repository
from benchmarks.results import Case, Results, Row
from benchmarks.stores import PlainSearch
from benchmarks.timing import Call, Floor, Sample, race

_FLOOR_EVERY = 3  # operations


@dataclass
class Bench:
    case: Case
    repository: Repository
    home: Path
    results: Results
    rival: ClaudeMem | None
    plain: PlainSearch
    # The same questions in the same order, for each side.
    ask: Questions
    ask_rival: Questions
    rounds: int
    load_seconds: float
    interface: str = ""

    @property
    def quick_rounds(self) -> int:
        """For what takes milliseconds."""
        return 7 * self.rounds

    @property
    def slow_rounds(self) -> int:
        """For what takes long and has no target."""
        return min(3, self.rounds)

    def compare(
        self,
        ours: dict[str, Call],
        theirs: dict[str, Call] | None = None,
        floor: Floor | None = None,
        rounds: int | None = None,
    ) -> None:
        """Time each operation in turns with claude-mem's of that name, and with the floor."""
        theirs = theirs if theirs and self.rival else {}
        turns = []
        for place, (name, call) in enumerate(ours.items()):
            floor_call = floor.call if floor and place % _FLOOR_EVERY == 0 else None
            turns += filter(None, [floor_call, call, theirs.get(name)])
        medians = race(turns, rounds or self.rounds)
        for name, call in ours.items():
            fields, errors = {}, []
            if isinstance(mine := medians[call], Sample):
                fields |= {"peak_mb": mine.peak_mb, "runs": mine.runs}
            else:
                errors.append(repr(mine))
            if isinstance(other := medians.get(theirs.get(name)), Sample):
                fields |= {"rival": other.ms, "rival_peak_mb": other.peak_mb}
            elif other:
                errors.append(f"claude-mem: {other!r}")
            if floor and isinstance(least := medians[floor.call], Sample):
                fields |= {"floor": least.ms, "floor_name": floor.name}
            elif floor:
                errors.append(f"floor: {least!r}")
            self.note(name, getattr(mine, "ms", None), error="; ".join(errors) or None, **fields)

    def note(self, operation: str, value: float | None, unit: str = "ms", **fields) -> None:
        self.results.add(Row(self.case, self.interface, operation, value, unit, **fields))
