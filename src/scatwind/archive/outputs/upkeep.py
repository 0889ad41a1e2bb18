"""Making the targets whose sources or options have changed, and removing those that are no longer wanted."""

import hashlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from scatwind.archive.faults import Fault, guarded
from scatwind.archive.inventory import Inventory
from scatwind.archive.ledger import OutputRecord
from scatwind.archive.outputs.kinds import switched_on
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.products import STORMS_CHANGED
from scatwind.archive.settings import Gridding
from scatwind.archive.tree import STORMS, naming_output


class OutputOrder(NamedTuple):
    """`record` is what the ledger will say, once it has the files. `in_place` is a store to be changed."""

    record: OutputRecord
    target: Target
    paths: list[Path]
    staging: Path
    in_place: Path | None

    def __str__(self) -> str:
        return self.target.name


def _signature(holdings: Holdings, target: Target) -> str:
    stamps = [(name, holdings.contents.stamp(name)) for name in target.sources]
    return hashlib.sha256(repr((stamps, target.options)).encode()).hexdigest()


def _orders(holdings: Holdings, kind: Kind, period: str, targets: list[Target]) -> Iterator[OutputOrder]:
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
                    record._replace(files=old.files if old else ""),
                    target,
                    paths,
                    contents.tree.staged(),
                    contents.path(target.name) if kind.in_place else None,
                )


def _make(order: OutputOrder) -> dict[str, Path]:
    """Write the files, and give each one's name in the tree."""
    name = PurePosixPath(order.target.name)
    with naming_output(order, order.staging):
        if order.target.write:
            order.target.write(order.paths, order.in_place or order.staging / name.name)
    return {str(name.with_name(path.name)): path for path in sorted(order.staging.glob("*"), reverse=True)}


def _changed(holdings: Holdings, record: OutputRecord) -> None:
    holdings.ledger.mark_stale(record.period[:7])
    if record.key.startswith(f"{STORMS}/"):
        holdings.ledger.set_note(STORMS_CHANGED, 1)


def _publish(holdings: Holdings, order: OutputOrder, staged: dict[str, Path]) -> None:
    """Until the commit the ledger has the old signature, so after a crash the next run does it again."""
    record = order.record
    holdings.contents.publish_all(staged)
    for name in () if order.in_place else {record.key, *record.files.splitlines()} - staged.keys():
        holdings.contents.remove(name)
    holdings.ledger.put(record._replace(files="\n".join(sorted(staged))))
    if staged or record.files:
        _changed(holdings, record)
    holdings.ledger.commit()


def _remove_unwanted(holdings: Holdings, kind: Kind, period: str, targets: list[Target]) -> None:
    wanted = {target.name for target in targets}
    for record in holdings.ledger.outputs(kind.name, period):
        if record.key not in wanted:
            for name in record.files.splitlines():
                holdings.contents.remove(name)
            holdings.ledger.drop_output(record)
            _changed(holdings, record)


def _take(holdings: Holdings, order: OutputOrder, outcome: dict[str, Path] | Fault) -> None:
    journal = holdings.journal
    if isinstance(outcome, Fault):
        journal.fault(outcome, order.record[:3])
        if not outcome.passing:
            holdings.ledger.put(order.record._replace(fault=outcome.message))
        return
    with journal.publishing(order.record[:3]):
        _publish(holdings, order, outcome)
        if outcome or order.in_place:
            journal.say(str(holdings.contents.path(order.target.name)))


def _update_kind(inventory: Inventory, holdings: Holdings, kind: Kind, days: list[str]) -> set[str]:
    """Give the days or months in which some of the work met a fault that may pass."""
    journal, periods = inventory.journal, dict.fromkeys(day[:7] if kind.monthly else day for day in days)
    targets = {period: list(kind.targets(holdings, period)) for period in periods}
    orders = [order for period in periods for order in _orders(holdings, kind, period, targets[period])]
    outcomes = inventory.pool.map(partial(guarded, _make), orders)
    journal.take_all(outcomes, orders, partial(_take, holdings), lambda o: f"{kind.name} {o.record.period}")
    unfinished = {order.record.period for order in orders if order.record[:3] in journal.pending}
    for period in periods.keys() - unfinished:
        with journal.publishing((kind.name, period)):
            _remove_unwanted(holdings, kind, period, targets[period])
    return unfinished | {period for period in periods if (kind.name, period) in journal.pending}


def update_outputs(inventory: Inventory, grid: Gridding, since: str) -> None:
    """For the days that have changed, from one on."""
    ledger, settings = inventory.ledger, inventory.settings.outputs
    changed, unfinished = ledger.changed_days(since=since), set[str]()
    if kinds := switched_on(settings):
        inputs = {digest: inventory.inputs.path(name) for digest, name in inventory.present().items()}
        holdings = Holdings(ledger, inventory.contents, inputs, grid, settings, inventory.journal)
        for kind in kinds:
            unfinished |= _update_kind(inventory, holdings, kind, changed)
    for day in changed:
        if not unfinished & {day, day[:7]}:
            ledger.mark_unchanged(day)
    ledger.commit()
