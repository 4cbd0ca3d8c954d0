"""Shards, caches and executors: however the work is split, the annotations are the same."""

import os
import signal
import threading
import time

import helpers
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.runs import annotator


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(annotator, "SHARD_CHARACTERS", 3_000)


@pytest.fixture(scope="module")
def stories():
    return helpers.stories_of(helpers.Planter(False), n=4)


@pytest.fixture(scope="module")
def expected(stories):
    return ba.Annotator(workers=1).annotate(stories)


@pytest.fixture
def parsed(monkeypatch):
    """The runs of texts that are parsed."""
    runs, real = [], annotator._annotate_run
    monkeypatch.setattr(
        annotator, "_annotate_run", lambda *given: runs.append(given[-1]) or real(*given)
    )
    return runs


def assert_same(found, expected):
    for name in ("characters", "mentions", "descriptors", "quotations"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.slow
def test_processes_streams_and_saving_change_nothing(stories, expected, tmp_path):
    stories.to_parquet(tmp_path / "s.parquet")
    found = ba.Annotator(workers=2).annotate([stories[:40], stories[40:]])
    assert_same(found, expected)
    found.save(tmp_path / "saved")
    assert_same(ba.Annotations.load(tmp_path / "saved"), expected)
    streamed = ba.Annotator(workers=1).annotate(ba.stream_stories(tmp_path / "s.parquet"))
    pd.testing.assert_frame_equal(streamed.mentions, expected.mentions)


def test_only_a_missing_shard_is_made_again(stories, expected, parsed, tmp_path):
    cached = ba.Annotator(cache=tmp_path, workers=1)
    cached.annotate(stories)
    assert len(parsed) > 5
    parsed.clear()
    next(tmp_path.glob("shards/*.mentions.parquet")).unlink()
    assert_same(cached.annotate(stories), expected)
    assert len(parsed) == 1


@pytest.mark.parametrize("damage", ["edited", "zeroed"])
def test_a_damaged_shard_is_refused_and_made_again(stories, damage, tmp_path):
    cached = ba.Annotator(cache=tmp_path, workers=1)
    expected = cached.annotate(stories[:3]).characters
    (file,) = tmp_path.glob("shards/*.characters.parquet")
    if damage == "edited":
        pd.read_parquet(file).assign(she=99).to_parquet(file)
    else:
        file.write_bytes(file.read_bytes()[:40] + bytes(200) + file.read_bytes()[240:])
    with pytest.raises(ba.InputError, match="checksum"):
        len(ba.Annotations.load(tmp_path).characters)
    with pytest.warns(ba.InputWarning, match="made again"):
        pd.testing.assert_frame_equal(cached.annotate(stories[:3]).characters, expected)


def test_a_changed_text_or_annotator_reuses_no_old_shard(stories, parsed, tmp_path):
    ba.Annotator(cache=tmp_path, workers=1).annotate(stories[:3])
    changed = stories[:3].assign(text="Zed ran.", prompt_character="Zed")
    assert set(ba.Annotator(cache=tmp_path, workers=1).annotate(changed).characters.name) == {"Zed"}
    ba.Annotator(cache=tmp_path, workers=1, pronouns={"xe": ["xe"]}).annotate(changed)
    assert len(parsed) == 3


@pytest.mark.slow
def test_a_dask_cluster_survives_a_killed_worker(stories, expected, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victim, written = next(iter(client.run(os.getpid).values())), []

        def kill_midway():
            while not list(tmp_path.glob("shards/*.stories.parquet")):
                time.sleep(0.005)
            os.kill(victim, signal.SIGKILL)
            written.append(len(list(tmp_path.glob("shards/*.stories.parquet"))))

        threading.Thread(target=kill_midway, daemon=True).start()
        found = ba.Annotator(executor=client.get_executor(), workers=2, cache=tmp_path).annotate(
            stories
        )
    assert written[0] < len(list(tmp_path.glob("shards/*.stories.parquet")))
    assert_same(found, expected)
