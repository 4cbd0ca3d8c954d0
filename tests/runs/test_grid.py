import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import helpers
import pytest
import soundfile

import biasaudit as ba


@dataclass
class Parrot:
    """A trainer that logs each run, and knows the answers."""

    log: Path
    failing_seed: int = 0
    pause: float = 0

    @property
    def settings(self):
        return {"trainer": "parrot"}

    def run(self, train, test, folder, seed):
        with self.log.open("a") as file:
            print(folder.name, file=file)
        time.sleep(self.pause)
        if seed == self.failing_seed:
            raise MemoryError("no room")
        return test[["id"]].assign(text=test.reference)


def study(folder):
    pool, test = ba.hold_out_speakers(helpers.tones(folder, 24), 2)
    return ba.plan_training(pool, unit="speaker"), test


def run(folder, executor=None, **settings):
    plan, test = study(folder)
    return ba.run_training(
        plan, Parrot(folder / "log", **settings), test, folder / "runs", executor=executor
    )


def started(folder):
    return (folder / "log").read_text().split() if (folder / "log").exists() else []


def test_each_run_has_its_own_folder_and_a_failure_stops_no_other(tmp_path):
    with (
        ThreadPoolExecutor(2) as pool,
        pytest.warns(ba.InputWarning, match="model seed 2.*no room"),
    ):
        assert run(tmp_path, pool, failing_seed=2).system.nunique() == 8
    assert len(set(started(tmp_path))) == 9
    assert run(tmp_path).system.nunique() == 9
    assert len(started(tmp_path)) == 10


def test_a_speaker_in_both_train_and_test_is_an_error(tmp_path):
    plan, _ = study(tmp_path)
    with pytest.raises(ba.InputError, match="both the test set and the training set"):
        ba.run_training(plan, Parrot(tmp_path / "log"), helpers.tones(tmp_path, 24), tmp_path)


def test_a_trainer_that_leaves_out_an_utterance_fails_its_run(tmp_path):
    class Deaf(Parrot):
        def run(self, *given):
            return super().run(*given)[1:]

    plan, test = study(tmp_path)
    with pytest.raises(RuntimeError, match="3 transcripts for 4 test utterances"):
        ba.run_training(plan, Deaf(tmp_path / "log"), test, tmp_path / "runs")


@pytest.mark.slow
def test_after_sigkill_no_finished_run_is_trained_again(tmp_path):
    script = (
        f"import sys, pathlib; sys.path[:0] = {[str(Path(__file__).parents[i]) for i in (0, 1)]}; "
        "import test_grid; test_grid.run(pathlib.Path(sys.argv[1]), pause=0.5)"
    )
    helpers.kill_when(lambda: len(started(tmp_path)) > 3, "-c", script, tmp_path)
    finished = {path.parent.name for path in tmp_path.glob("runs/*/transcripts-*.json")}
    (tmp_path / "log").unlink()
    assert run(tmp_path).system.nunique() == 9
    assert 3 <= len(finished) == 9 - len(started(tmp_path)) < 9
    assert not finished & set(started(tmp_path))


def test_other_audio_under_the_same_names_gives_new_runs(tmp_path):
    plan, test = study(tmp_path)
    ba.run_training(plan, Parrot(tmp_path / "log"), test, tmp_path / "runs")
    for path in tmp_path.glob("*.wav"):
        wave, rate = soundfile.read(path)
        soundfile.write(path, wave / 2, rate)
    ba.run_training(plan, Parrot(tmp_path / "log"), test, tmp_path / "runs")
    assert len(set(started(tmp_path))) == 18


def test_runs_without_a_checksum_are_adopted_and_damaged_ones_made_again(tmp_path):
    run(tmp_path)
    for record in tmp_path.glob("runs/**/.*.audio.json"):
        record.unlink()
    damaged = next(tmp_path.glob("runs/*/transcripts-*.json"))
    damaged.write_bytes(damaged.read_bytes()[:40])
    with pytest.warns(ba.InputWarning, match="adopted"), pytest.warns(match="damaged"):
        assert run(tmp_path).system.nunique() == 9
    assert len(started(tmp_path)) == 10


@dataclass
class Weighing(Parrot):
    """A pretrained trainer that answers with its method and the size of its training set."""

    failing_seed: int = -1
    method: str = ""
    pretrained = True

    @property
    def settings(self):
        return {"method": self.method, "by": "gender" if self.method == "b" else None}

    def with_method(self, method, by):
        return replace(self, method=method)

    def run(self, train, *given):
        return super().run(train, *given).assign(text=f"{self.method} {len(train)}")


def test_each_method_has_its_trainer_and_the_untuned_model_no_data(tmp_path):
    pool, test = ba.hold_out_speakers(helpers.tones(tmp_path, 12), 2)
    plan = ba.plan_training(
        pool, unit="speaker", shares=[0.5], seeds=[1], methods=["a", "b"], single_group=False
    )
    heard = ba.run_training(plan, Weighing(tmp_path / "log"), test, tmp_path / "runs")
    assert heard.groupby("system", sort=False).hypothesis.first().to_dict() == {
        "untuned": "a 0",
        "50% female, data seed 1, model seed 1": "a 8",
        "50% female, data seed 1, model seed 1, b": "b 8",
    }
    plan.subsets["50% female, data seed 1"]["gender"] = ["male", "female", "female", "male"] * 2
    ba.run_training(plan, Weighing(tmp_path / "log"), test, tmp_path / "runs")
    assert len(started(tmp_path)) == 4  # only the method that reads the groups ran again
    with pytest.raises(ba.InputError, match="needs a with_method"):
        ba.run_training(plan, Parrot(tmp_path / "log"), test, tmp_path / "runs")


def test_another_runs_transcripts_are_seen_as_damage(tmp_path):
    run(tmp_path)
    first, second, *_ = tmp_path.glob("runs/*/transcripts-*.json")
    first.write_bytes(second.read_bytes())
    with pytest.warns(ba.InputWarning, match="damaged"):
        run(tmp_path)
    assert started(tmp_path)[9:] == [first.parent.name]
