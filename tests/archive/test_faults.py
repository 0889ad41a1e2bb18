"""Broken files, full disks and runs that are cut short."""

import errno
import shutil
import threading
from itertools import count
from pathlib import Path

import pytest
from support.backscatter import sea_pass
from support.bufr_files import bufr_bytes
from support.feeds import HOUR_AGO, Site, granule, save, settle

from scatwind.archive import intake, ledger, tree
from scatwind.archive.journal import Journal
from scatwind.archive.run import open_run
from scatwind.errors import OutputError, ScatwindError
from scatwind.io.products import packed
from scatwind.pipeline.level2 import making
from scatwind.runtime.executor import Executor


def test_a_broken_file_is_named_recorded_and_left_until_it_changes(site, monkeypatch):
    site.deliver(0)
    (broken := site.feed / "g1.nc").write_bytes(b"\0 not a swath")
    settle(broken)
    journal = site.run()
    [fault] = journal.faults
    assert fault.startswith(f"{broken}: not a swath")
    assert (journal.products, site.status["ok"], site.status["last_success"]) == (1, False, None)

    with monkeypatch.context() as patch:
        patch.setattr(intake, "survey", lambda path, hold: pytest.fail(f"{path} was read again"))
        assert site.run().faults == []
    assert (site.status["failures"], site.status["ok"]) == ([fault], True)

    site.deliver(1)
    assert (site.run().products, site.status["failures"]) == (2, [])


def test_a_damaged_file_gives_its_winds_and_gives_way_to_a_whole_copy(site):
    content = bufr_bytes(sea_pass("ers", rows=57))
    (site.feed / "cut.bufr").write_bytes(content[:-50])
    settle(site.feed / "cut.bufr")
    journal = site.run()
    assert (journal.products, len(journal.faults)) == (1, 1)
    (site.feed / "whole.bufr").write_bytes(content)
    settle(site.feed / "whole.bufr", HOUR_AGO - 60)
    site.run()
    assert list(site.products()) == ["whole.bufr"]


def test_a_bug_on_one_input_spares_the_rest_and_lets_an_older_copy_serve(site, monkeypatch):
    save(granule(0), site.feed / "old.nc")
    save(granule(0, seed=1), site.feed / "odd.nc", HOUR_AGO + 60)
    make = making.make
    monkeypatch.setattr(
        making, "make", lambda job, recipe: 1 / 0 if "odd" in job.granule.path.name else make(job, recipe)
    )
    assert site.run().faults == [f"{site.feed}/odd.nc: unexpected ZeroDivisionError: division by zero"]
    assert list(site.products()) == ["old.nc"]
    assert (site.run().faults, site.status["failure_count"]) == ([], 1)


def disk_full(*arguments, **options):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_work_that_met_a_full_disk_is_done_by_the_next_run(site, tidy, monkeypatch):
    site.deliver(0, 1, 2)
    with monkeypatch.context() as patch:
        patch.setattr(packed, "_packed", disk_full)
        faults = site.run().faults
    assert [fault.startswith(f"{site.feed}/g") and "No space left" in fault for fault in faults] == [True] * 3
    assert site.content() == {}
    assert (site.run().faults, site.content()) == ([], tidy)


def test_work_of_a_lost_worker_is_done_by_the_next_run(site, monkeypatch):
    site.run()
    site.deliver(0)
    with monkeypatch.context() as patch:
        patch.setattr(
            Executor, "map", lambda _, work, items: [(i, ScatwindError(f"{i}: died")) for i in items]
        )
        assert site.run().faults == [f"{site.feed}/g0.nc: died"]
    assert site.run().products == 1


class Killed(BaseException):
    pass


def test_a_run_cut_short_at_any_step_is_completed_by_the_next(tmp_path, monkeypatch):
    """Before each commit and each move in turn, while a newer copy replaces an older one."""

    before = Site(tmp_path / "before", retrieval={"dealias": "median"})
    save(granule(0).isel(row=slice(20)), before.feed / "old.nc")
    before.run()
    save(granule(0, seed=1).isel(row=slice(1, 20)), before.feed / "new.nc", HOUR_AGO + 60)

    def delivered(name):
        site = Site(tmp_path / name, retrieval={"dealias": "median"})
        shutil.copytree(before.root, site.root, dirs_exist_ok=True)
        return site

    def deadly(function):
        def call(*arguments):
            if next(steps) == fatal:
                raise Killed
            return function(*arguments)

        return call

    (whole := delivered("whole")).run()
    for fatal in count():
        site, steps = delivered(str(fatal)), count()
        with monkeypatch.context() as patch:
            for owner, name in ((ledger.Ledger, "commit"), (tree.Tree, "publish"), (tree.Tree, "remove")):
                patch.setattr(owner, name, deadly(getattr(owner, name)))
            try:
                site.run()
                break
            except Killed:
                pass
        assert site.run().faults == []
        assert site.content() == whole.content()
        assert (site.out / "index.html").read_text() == (whole.out / "index.html").read_text()
    assert fatal > 8


def test_a_second_run_waits_and_a_third_leaves(site, tidy):
    site.deliver(0, 1, 2)
    waiting = threading.Event()

    def second():
        with open_run(site.settings(), Journal(lambda level, line: waiting.set())) as run:
            run.take_in()
            for _, stage in run.stages():
                stage()

    with open_run(site.settings(), Journal()):
        (thread := threading.Thread(target=second)).start()
        assert waiting.wait(60)
        with open_run(site.settings(), Journal()) as third:
            assert third is None
        assert site.content() == {}
    thread.join()
    assert site.content() == tidy


def test_a_ledger_that_cannot_be_used_is_named(site):
    site.run()
    (path := site.out / ".scatwind" / "ledger.sqlite").write_text("overwritten by mistake" * 100)
    with pytest.raises(OutputError, match=f"{path}: .*delete it"):
        site.run()


def test_a_tree_that_cannot_be_written_is_named(site):
    (file := site.root / "file").touch()
    with pytest.raises(OutputError, match="file/tree: cannot be written"):
        site.run(out=Path(file, "tree"))
