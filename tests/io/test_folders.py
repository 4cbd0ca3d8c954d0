"""The library replaces only what it wrote, and what it writes changes as a whole."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import helpers
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.cli import main
from biasaudit.io import folders
from biasaudit.io.writing import staged

STORIES = pd.DataFrame({"id": ["a", "b"], "text": ["Mara ran to the river.", "Tom cooked soup."]})
V1 = helpers.ROOT / "tests/stored/v1"


@pytest.fixture(scope="module")
def writers(tmp_path_factory):
    audit = ba.audit_asr(helpers.error_counts(), sensitivity="none")
    corpus = helpers.tones(tmp_path_factory.mktemp("audio"))
    return {
        "report": lambda folder: ba.write_report(audit, folder),
        "audit": audit.save,
        "cache": lambda folder: ba.Annotator(cache=folder).annotate(STORIES),
        "annotations": ba.Annotator().annotate(STORIES).save,
        "topics": ba.TopicDelta(2, sweeps=2).fit(STORIES).save,
        "plan": ba.plan_training(helpers.error_counts(), unit="speaker").save,
        **{
            name: lambda folder, name=name: ba.write_manifest(corpus, folder, format=name)
            for name in ("kaldi", "lhotse", "speechbrain")
        },
    }


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    "name", "report audit cache annotations topics plan kaldi lhotse speechbrain".split()
)
@pytest.mark.slow
def test_a_users_files_survive_every_writer(writers, name, write, tmp_path):
    writers[name](tmp_path / "clean")
    writers[name](tmp_path / "clean")
    own = sorted(str(p) for p in files_in(tmp_path / "clean") if p.parts[0][0] != ".")
    own = [path for path in own if not path.startswith("shards")]  # their names are checksums
    others = ["stories.parquet", "gaps.parquet", "groups.csv", "text", "figures/topics.svg"]
    rng = random.Random(name)
    for trial in range(3):
        names = [*rng.sample(own, min(trial, len(own))), *rng.sample(others, 2)]
        mine = {write(f"{trial}/{n}", f"mine, {n}"): f"mine, {n}" for n in names}
        for _ in range(2):
            if set(names) & set(own):
                with pytest.raises(ba.InputError, match="did not write"):
                    writers[name](tmp_path / str(trial))
            else:
                writers[name](tmp_path / str(trial))
        assert {path: path.read_text() for path in mine} == mine


@pytest.mark.slow
def test_an_input_in_the_output_folder_is_kept(tmp_path):
    helpers.error_counts().to_parquet(path := tmp_path / "systems.parquet")
    before = path.read_bytes()
    assert [main(["asr", str(path), "--out", str(tmp_path)]) for _ in "12"] == [0, 0]
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["annotations", "topics", "audit"])
def test_a_folder_of_the_release_is_replaced(writers, name, tmp_path):
    before = files_in(shutil.copytree(V1 / name, tmp_path / name))
    writers[name](tmp_path / name)
    assert files_in(tmp_path / name)[Path(f"{name}.json")] != before[Path(f"{name}.json")]


@pytest.mark.parametrize("moves", [0, 5, 20])
@pytest.mark.slow
def test_a_report_that_breaks_off_in_its_renames_is_not_loaded(moves, tmp_path, monkeypatch):
    old, new = (ba.audit_asr(helpers.error_counts(gap), sensitivity="none") for gap in (0, 0.1))
    ba.write_report(old, tmp_path)
    left, real = iter(range(moves)), folders.move

    def move(file, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        real(file, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folders, "move", move)
        ba.write_report(new, tmp_path)
    with pytest.raises(ba.InputError):
        ba.Audit.load(tmp_path)
    assert not (tmp_path / "report.html").exists()
    ba.write_report(new, tmp_path)
    assert ba.Audit.load(tmp_path).tables["gaps"].gap[0] == new.tables["gaps"].gap[0]


def test_files_that_were_cut_short_are_made_again(tmp_path):
    ba.Annotator(cache=tmp_path).annotate(STORIES)
    for path in [tmp_path / "stories.parquet", *tmp_path.glob("shards/*.characters.parquet")]:
        path.write_bytes(path.read_bytes()[:100])
    with pytest.warns(ba.InputWarning, match="damaged, and is made again"):
        ba.Annotator(cache=tmp_path).annotate(STORIES)
    assert ba.Annotations.load(tmp_path).characters["name"].tolist() == ["Mara", "Tom"]


def is_running(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


@pytest.mark.skipif(sys.platform != "linux", reason="it looks at /proc")
@pytest.mark.slow
def test_after_sigkill_workers_and_scratch_folders_go(tmp_path):
    script = """
import os, pathlib, sys, time
from biasaudit.io import parallel, writing
pool = parallel.process_pool(1)
with writing.staged(pathlib.Path(sys.argv[1])):
    print(pool.submit(os.getpid).result(), flush=True)
    time.sleep(100)
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], stdout=subprocess.PIPE) as run:
        worker = int(run.stdout.readline())
        with staged(tmp_path):
            assert len(list(tmp_path.iterdir())) == 2  # a living process keeps its own
        run.kill()
    for _ in range(300):
        time.sleep(0.1 * is_running(worker))
    assert not is_running(worker)
    with staged(tmp_path):
        pass
    assert not list(tmp_path.iterdir())


def test_sigterm_ends_a_command_as_ctrl_c_does(tmp_path, monkeypatch):
    def work(options):
        with staged(tmp_path):
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(5)

    monkeypatch.setattr("biasaudit.cli.commands.demo", work)
    assert main(["demo", "--out", "unused"]) == 130
    assert not list(tmp_path.iterdir())
