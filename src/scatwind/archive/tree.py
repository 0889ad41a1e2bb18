"""An output tree on disk. Work is written out of sight, and moved into place by the one run that holds it."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from scatwind.errors import OutputError
from scatwind.io.files.atomic import write_text

LEVEL2, LEVEL3, MAPS, MONTHS = "level2", "level3", "maps", "months"
TABLES, STORMS, CUBES = "tables", "storms", "cubes"
#: Those that hold products, in folders by date.
FOLDERS = (LEVEL2, LEVEL3, MAPS, TABLES, STORMS)
INDEX, STATUS = "index.html", "status.json"
QUEUE_PATIENCE_S = 0.5  # a run that need not wait passes through the queue in far less


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror or error}") from error


@contextmanager
def naming_output(work: object, staged: Path) -> Iterator[None]:
    """A staged file's name tells the user nothing, so a fault names the work in its place."""
    try:
        yield
    except OutputError as error:
        cause = str(error).removeprefix(str(staged)).partition(": ")[2]
        raise OutputError(f"{work}: the output {cause}") from error


@dataclass(frozen=True)
class Tree:
    """Paths within the tree are given as text, with forward slashes."""

    root: Path

    @property
    def state(self) -> Path:
        return self.root / ".scatwind"

    @property
    def ledger(self) -> Path:
        return self.state / "ledger.sqlite"

    @property
    def pinned(self) -> Path:
        return self.state / "pinned.json"

    def models(self, generation: int) -> Path:
        return self.state / "models" / str(generation)

    def staged(self) -> Path:
        """A new name to write to. What is not published goes when this run ends, or the next starts."""
        return self.state / "staging" / uuid.uuid4().hex

    def publish(self, staged: Path, name: str) -> None:
        with _writing(path := self.root / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(path)

    def publish_text(self, text: str, name: str) -> None:
        """A file that already holds the text is left alone."""
        with _writing(path := self.root / name):
            if path.is_file() and path.read_bytes() == text.encode():
                return
        write_text(staged := self.staged(), text)
        self.publish(staged, name)

    def remove(self, name: str) -> None:
        with _writing(path := self.root / name):
            path.unlink(missing_ok=True)

    def _clear_staging(self) -> None:
        shutil.rmtree(self.staged().parent, ignore_errors=True)

    @contextmanager
    def held(self, say: Callable[[str], None], *, must_run: bool = False) -> Iterator[bool]:
        """Wait until no other run holds the tree, and yield True.

        If another run is waiting already, yield False at once: that one will do the work, and runs that a
        timer starts cannot pile up. One that `must_run` waits all the same. The system drops both locks when
        a process dies.
        """
        from filelock import FileLock, Timeout

        queue, tree = (FileLock(self.state / f"{name}.lock", thread_local=False) for name in ("queue", "run"))
        with ExitStack() as stack:
            with _writing(self.root):
                self.state.mkdir(parents=True, exist_ok=True)
                try:
                    with queue.acquire(timeout=-1 if must_run else QUEUE_PATIENCE_S):
                        try:
                            stack.enter_context(tree.acquire(blocking=False))
                        except Timeout:
                            say(f"{self.root}: waiting for another run to finish")
                            stack.enter_context(tree.acquire())
                except Timeout:
                    say(f"{self.root}: one run is at work and another is waiting, so this one stops")
            if is_held := tree.is_locked:
                self._clear_staging()
                stack.callback(self._clear_staging)
            yield is_held
