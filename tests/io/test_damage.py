"""Flip, zero, cut and exchange the files of every stored format. No damage is read as data."""

import json
import multiprocessing
import random
import shutil
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import helpers
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.io import parallel, storage

TEXTS = ["Mara ran to the river. She fell.", "Tom cooked soup. He ate.", "Ann sold boats. She won."]
TRIALS = 12  # at least, for each format and kind of damage; every file has its turn


@dataclass
class Stored:
    """A format. `make(folder, 0)` writes one, and `make(folder, 1)` another like it."""

    make: Callable
    load: Callable  # all that the folder holds, as something that == compares
    grows: bool = False  # a journal, whose start is a whole journal too
    unaided: str = "nothing"  # the files that a rerun makes again, whatever was done to them


@dataclass
class Echo:
    """A recogniser, a trainer and a generator, whose every answer ends in its word."""

    word: str

    @property
    def settings(self):
        return {"model": self.word}

    def transcribe(self, waves):
        return [f"{len(wave)} {wave[5]} {self.word}" for wave in waves]

    def run(self, train, test, folder, seed):
        return test[["id"]].assign(text=f"{sorted(train.id)} {seed} {self.word}")

    def generate(self, prompts, seeds):
        return [ba.Completion(f" {len(prompt)} {self.word}") for prompt in prompts]


def text_of(*tables):
    return [table.to_csv() for table in tables]


def stories(variant):
    return pd.DataFrame({"id": ["a", "b"], "text": TEXTS[variant : variant + 2]})


def audit_format(_):
    audit = ba.audit_asr(helpers.error_counts(), sensitivity="none")
    long = pd.DataFrame({"n": range(3_000)})  # so long that it is stored as Parquet
    audits = [
        replace(audit, tables=audit.tables | {"long": long + i}, remark=str(i)) for i in (0, 1)
    ]

    def load(folder):
        found = ba.Audit.load(folder)
        return text_of(*found.tables.values()), found.settings, found.remark, str(found)

    return Stored(lambda folder, variant: audits[variant].save(folder), load)


def annotations_format(_):
    def make(folder, variant):
        ba.Annotator(cache=folder).annotate(stories(variant))

    def load(folder):
        found = ba.Annotations.load(folder)
        tables = [found.stories, found.characters, found.mentions, found.descriptors]
        return text_of(*tables, found.portrayal, *found.texts), found.settings

    return Stored(make, load, unaided="shards/*")


def topics_format(_):
    models = [ba.TopicDelta(2, sweeps=2).fit(stories(variant)) for variant in (0, 1)]

    def load(folder):
        found = ba.TopicDelta.load(folder)
        return found.terms_, found.topic_terms_.tolist(), repr(found)

    return Stored(lambda folder, variant: models[variant].save(folder), load)


def plan_format(_):
    plans = [ba.plan_training(helpers.error_counts(speakers=n), unit="speaker") for n in (12, 14)]

    def load(folder):
        found = ba.TrainingPlan.load(folder)
        return text_of(found.runs, found.composition, *found.subsets.values()), found.groups

    return Stored(lambda folder, variant: plans[variant].save(folder), load)


def story_format(_):
    prompts = pd.DataFrame({"prompt_id": list("abc"), "prompt": TEXTS})

    def make(folder, variant):
        ba.StoryStore(folder / "s.jsonl").fill(Echo(str(variant)), prompts, n=1)

    def load(folder):
        return ba.StoryStore(folder / "s.jsonl").stories().to_csv().splitlines()

    return Stored(make, load, grows=True)


def transcript_format(audio):
    corpus = helpers.tones(audio, 3)

    def make(folder, variant):
        return text_of(ba.transcribe(Echo(str(variant)), corpus, store=folder / "t.jsonl"))

    return Stored(make, lambda folder: make(folder, 0))


def run_format(audio):
    pool, test = ba.hold_out_speakers(helpers.tones(audio, 24), 2)
    plan = ba.plan_training(pool, unit="speaker")
    plan = replace(plan, runs=plan.runs[:2])

    def make(folder, variant):
        return text_of(ba.run_training(plan, Echo(str(variant)), test, folder))

    return Stored(make, lambda folder: make(folder, 0), unaided="transcripts-*")


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")


def damaged(path, how, others, rng):
    data = path.read_bytes()
    at = rng.randrange(len(data))
    if how == "flip":
        return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    if how == "zero":
        return data[:at] + bytes(len(data[at : at + 64])) + data[at + 64 :]
    if how == "cut":
        return data[:at]
    # The other's file of this name, or else one that differs from it only by a checksum.
    alike = [other for other in others if other.name == path.name] or [
        other
        for other in others
        if (other.name[0] == ".") == (path.name[0] == ".")
        and other.suffixes[-2:] == path.suffixes[-2:]
    ]
    return rng.choice(alike or others).read_bytes()


def rerun(stored, folder):
    """Make it again, removing the files that an error names. Return whether any were."""
    for attempt in range(3):
        try:
            stored.make(folder, 0)
            return attempt > 0
        except ba.InputError as error:
            named = [path for path in files_in(folder) if path.name in str(error)]
            assert named, error
            for path in named:
                path.unlink()
    raise AssertionError("the advice did not help")


@pytest.fixture(
    scope="module",
    params=[
        audit_format,
        annotations_format,
        topics_format,
        plan_format,
        story_format,
        transcript_format,
        run_format,
    ],
)
def written(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("stored")
    stored = request.param(root)
    for variant in (0, 1):
        stored.make(root / str(variant), variant)
    return stored, root / "0", files_in(root / "1")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["flip", "zero", "cut", "swap"])
def test_a_load_gives_the_original_or_names_the_file_and_a_rerun_mends(written, how, tmp_path):
    stored, whole, others = written
    if stored.grows and how == "swap":
        pytest.skip("a store is one file, so another in its place is simply that store")
    original = stored.load(whole)
    rng = random.Random(how)
    names = [path.relative_to(whole) for path in files_in(whole)]
    for trial, name in enumerate(names * -(-TRIALS // len(names))):
        folder = shutil.copytree(whole, tmp_path / str(trial))
        (folder / name).write_bytes(damaged(folder / name, how, others, rng))
        try:
            found = stored.load(folder)
            assert found == (original[: len(found)] if stored.grows else original), name
        except ba.InputError as error:
            assert name.name in str(error)
        needed_help = rerun(stored, folder)
        assert not (needed_help and name.match(stored.unaided)), name
        assert stored.load(folder) == original, name


@pytest.mark.parametrize("name", ["topics.json", "terms.parquet", ".biasaudit-topics.json"])
def test_a_file_that_was_cut_short_is_made_again_unaided(name, tmp_path):
    stored = topics_format(None)
    stored.make(tmp_path, 0)
    original = stored.load(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:60])
    stored.make(tmp_path, 0)
    assert stored.load(tmp_path) == original


def test_an_edited_table_is_neither_loaded_nor_replaced(tmp_path):
    stored = topics_format(None)
    stored.make(tmp_path, 0)
    pd.read_parquet(tmp_path / "terms.parquet")[1:].to_parquet(tmp_path / "terms.parquet")
    with pytest.raises(ba.InputError, match=r"terms\.parquet is damaged .* checksum"):
        stored.load(tmp_path)
    with pytest.raises(ba.InputError, match=r'"terms\.parquet".*Move or remove it'):
        stored.make(tmp_path, 0)


def test_without_its_folders_listing_a_record_and_a_table_check_themselves(tmp_path):
    storage.write_json("run", {"seed": 1234}, record := tmp_path / "run.json")
    record.write_text(record.read_text().replace("1234", "1235"))
    with pytest.raises(ba.InputError, match=r"run\.json is damaged"):
        storage.read_json("run", record)
    noise = random.Random(0).randbytes(500)  # no compression hides it
    storage.write_parquet(pd.DataFrame({"x": [noise]}), table := tmp_path / "t.parquet")
    table.write_bytes(table.read_bytes().replace(noise, noise[::-1]))
    with pytest.raises(ba.InputError, match=r"t\.parquet is damaged"):
        storage.read_parquet(table)


@pytest.mark.parametrize("key", ["settings", "names", "sweeps"])
def test_a_released_record_without_a_key_names_its_file(key, tmp_path):
    shutil.copytree(helpers.ROOT / "tests/stored/v1/topics", tmp_path, dirs_exist_ok=True)
    record = json.loads((tmp_path / "topics.json").read_text())
    del record[key]
    (tmp_path / "topics.json").write_text(json.dumps(record))
    with pytest.raises(ba.InputError, match=rf'topics\.json is damaged .it has no "{key}"'):
        ba.TopicDelta.load(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on a file's size")
def test_a_file_too_large_for_the_disk_is_named(tmp_path):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    writers = {"topics": topics_format(None), "s.jsonl": story_format(None)}
    for name, stored in writers.items():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
        try:
            with pytest.raises(OSError, match=f"too large.*{name}"):
                stored.make(tmp_path / "topics", 0)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.slow
def test_a_killed_worker_is_an_error_that_says_so():
    killed = pytest.raises(ChildProcessError, match="worker process was killed")
    with killed, parallel.process_pool(1) as pool:
        list(parallel.in_order(signal.raise_signal, [signal.SIGTERM], pool, 2))


@pytest.mark.slow
def test_an_interrupt_does_not_wait_for_the_workers_tasks(capfd):
    def tasks():
        yield from [0] + [600] * 19
        raise KeyboardInterrupt

    before = set(multiprocessing.active_children())
    with pytest.raises(KeyboardInterrupt), parallel.process_pool(2) as pool:
        list(parallel.in_order(time.sleep, tasks(), pool, 20))
    assert set(multiprocessing.active_children()) <= before
    assert "Traceback" not in capfd.readouterr().err
