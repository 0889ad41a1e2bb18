"""Making the targets whose sources or options have changed, and removing those that are no longer wanted."""

import hashlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from scatwind.archive.ledger import OutputRecord
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.products import STORMS_CHANGED
from scatwind.archive.tree import STORMS, naming_output


class OutputOrder(NamedTuple):
    """`record` is what the ledger will say, once it has the files."""

    record: OutputRecord
    target: Target
    paths: list[Path]
    staging: Path

    def __str__(self) -> str:
        return self.target.name


def _signature(holdings: Holdings, target: Target) -> str:
    stamps = [(name, holdings.contents.stamp(name)) for name in target.sources]
    return hashlib.sha256(repr((stamps, target.options)).encode()).hexdigest()


def plan_outputs(holdings: Holdings, kind: Kind, period: str, targets: list[Target]) -> Iterator[OutputOrder]:
    """Nothing is made from only some of its sources."""
    contents, stored = holdings.contents, {row.key: row for row in holdings.ledger.outputs(kind.name, period)}
    for target in targets:
        if target.write and all(map(contents.has, target.sources)):
            record = OutputRecord(kind.name, period, target.name, _signature(holdings, target))
            old = stored.get(target.name)
            if not (
                old and old.signature == record.signature and all(map(contents.has, old.files.splitlines()))
            ):
                paths = [contents.path(name) for name in target.sources]
                yield OutputOrder(
                    record._replace(files=old.files if old else ""), target, paths, contents.tree.staged()
                )


def make_output(order: OutputOrder) -> dict[str, Path]:
    """Write the files, and give each one's name in the tree."""
    name = PurePosixPath(order.target.name)
    with naming_output(order, order.staging):
        if order.target.write:
            order.target.write(order.paths, order.staging / name.name)
    return {str(name.with_name(path.name)): path for path in sorted(order.staging.glob("*"), reverse=True)}


def _changed(holdings: Holdings, record: OutputRecord) -> None:
    holdings.ledger.mark_stale(record.period[:7])
    if record.key.startswith(f"{STORMS}/"):
        holdings.ledger.set_note(STORMS_CHANGED, 1)


def publish_output(holdings: Holdings, record: OutputRecord, staged: dict[str, Path]) -> None:
    """Until the commit the ledger has the old signature, so after a crash the next run does it again."""
    for name, path in staged.items():
        holdings.contents.publish(path, name)
    for name in {record.key, *record.files.splitlines()} - staged.keys():
        holdings.contents.remove(name)
    holdings.ledger.put(record._replace(files="\n".join(sorted(staged))))
    if staged or record.files:
        _changed(holdings, record)
    holdings.ledger.commit()


def remove_unwanted(holdings: Holdings, kind: Kind, period: str, targets: list[Target]) -> None:
    wanted = {target.name for target in targets}
    for record in holdings.ledger.outputs(kind.name, period):
        if record.key not in wanted:
            for name in record.files.splitlines():
                holdings.contents.remove(name)
            holdings.ledger.drop_output(record)
            _changed(holdings, record)
