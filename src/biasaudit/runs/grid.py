"""Carry out a training plan on any Executor. Each run has a folder, and is done once."""

import hashlib
import json
import traceback
from collections.abc import Mapping
from concurrent.futures import Executor, as_completed
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from biasaudit.errors import DamagedError, InputError, count
from biasaudit.io import folders, frames, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import stamp
from biasaudit.io.writing import locked, staged
from biasaudit.speech.joining import join_transcripts
from biasaudit.speech.plan import UNTUNED, TrainingPlan, require_unseen
from biasaudit.speech.recognition import Trainer, fingerprint, require_audio, sound_checksum


class _Run(NamedTuple):
    name: str
    trainer: Trainer
    train: pd.DataFrame
    test: pd.DataFrame
    seed: int
    output: Path  # its transcripts, in its own folder


def run_training(
    plan: TrainingPlan,
    trainer: Trainer,
    test: pd.DataFrame,
    folder: PathLike,
    *,
    executor: Executor | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Train and test every run of a plan that is not finished yet.

    A run's folder is named after its trainer's settings, its seed and its training data, audio
    included, so runs that differ never share a file.
    A run that fails is noted, with its traceback in its folder,
    and the others go on. Call again to resume.

    Parameters
    ----------
    plan
        From `plan_training`.
    trainer
        Such as a `TransformersTrainer` or a `SpeechBrainTrainer`. For a plan with methods, its
        `with_method(method, by)` returns the trainer of each. If its `pretrained` is true, it is
        also run on no utterances, as the system "untuned".
    test
        id, speaker, reference, audio and the groups. None of its speakers may be trained on.
    folder
        Where the runs' own folders go.
    executor
        A process pool, or submitit's or Dask's executor, whose workers see `folder` and the audio.
        By default the runs take turns in this process.
    progress
        Show a progress bar of the runs.

    Returns
    -------
    DataFrame
        The test set once for each finished run, with its name as system, and its hypothesis.

    Raises
    ------
    RuntimeError
        If every run fails.
    """
    frames.require_columns(test, ["id", "speaker", "reference", plan.by], "the test set")
    frames.require_unique(test, ["id"], "the test set")
    require_unseen(plan, test)
    for subset in plan.subsets.values():
        frames.require_columns(subset, ["id", "speaker", "reference"], "the training sets")
        require_audio(subset)
    require_audio(test)
    notes: list[str] = []
    with locked(Path(folder) / "grid"):
        runs = _runs(plan, trainer, test, Path(folder).resolve(), notes)
        # Two runs can be one: with few units, two seeds may draw the same set.
        to_do = {run.output: run for run in runs if _transcripts(run.output, notes) is None}
        failures = _carry_out_all(list(to_do.values()), executor, progress)
    failed = [
        f'The run "{run.name}" failed, in {run.output.parent}: {failures[run.output]}'
        for run in runs
        if failures.get(run.output)
    ]
    hypotheses = {run.name: _transcripts(run.output, notes) for run in runs}
    if not (finished := {name: table for name, table in hypotheses.items() if table is not None}):
        raise RuntimeError(f"Every run failed. {failed[0]}")
    utterances = join_transcripts(test, finished)
    settings = storage.plain(runs[0].trainer.settings)
    utterances.attrs["inputs"].append(
        {"file": "test set", "sha256": fingerprint(test), "settings": settings}
    )
    return stamp(utterances, notes + failed, parents=[utterances])


def _runs(
    plan: TrainingPlan, trainer: Trainer, test: pd.DataFrame, folder: Path, notes: list[str]
) -> list[_Run]:
    if "method" in plan.runs and not hasattr(trainer, "with_method"):
        raise InputError("The plan has methods, so the trainer needs a with_method(method, by).")
    sets = dict(plan.subsets)
    methods = list(plan.runs.get("method", [""] * len(plan.runs)))
    rows = list(
        zip(plan.runs.run, plan.runs.training_set, plan.runs.model_seed, methods, strict=True)
    )
    if getattr(trainer, "pretrained", False):
        sets[UNTUNED] = test[:0]
        rows.insert(0, (UNTUNED, UNTUNED, 0, methods[0]))
    data = {name: fingerprint(subset) for name, subset in sets.items()}

    def of_method(trainer: Any, method: str) -> Any:
        return trainer.with_method(method, plan.by) if method else trainer

    def places(trainer: Trainer) -> list[Path]:
        settings = {method: of_method(trainer, method).settings for method in set(methods)}
        return [
            folder / _name(settings[method], seed, data[name], sets[name])
            for _, name, seed, method in rows
        ]

    earlier = getattr(trainer, "_as_released", lambda: trainer)()
    if any(map(Path.exists, places(earlier))) and not any(map(Path.exists, places(trainer))):
        notes.append("An earlier release began these runs, so all of them train as it did.")
        trainer = earlier
    sounds = {name: sound_checksum(subset) for name, subset in sets.items()}
    output = f"transcripts-{fingerprint(test)[:12]}.json"
    test_sound = sound_checksum(test)
    runs = []
    for (run, name, seed, method), place in zip(rows, places(trainer), strict=True):
        place = _for_sound(place, sounds[name], notes)
        path = _for_sound(place / output, test_sound, notes)
        runs.append(_Run(run, of_method(trainer, method), sets[name], test, seed, path))
    return runs


def _name(settings: Mapping[str, Any], seed: int, data: str, train: pd.DataFrame) -> str:
    """A run's folder is named after all that shapes it: the groups too, if training reads them."""
    identity = [settings, seed, data]
    if (by := settings.get("by")) in train:
        identity.append(dict(zip(map(str, train.id), map(str, train[by]), strict=True)))
    text = json.dumps(storage.plain(identity), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _for_sound(path: Path, sound: str, notes: list[str]) -> Path:
    """The first audio to be used with a path keeps it. Other audio gets a path of its own."""
    record = path.with_name(f".{path.name}.audio.json")
    if not record.exists():
        if path.exists():
            notes.append(
                "Runs of an earlier release, which kept no checksum of the audio, were adopted. If "
                "the audio has changed since, use a new folder."
            )
        with staged(path.parent) as scratch:
            storage.write_json("run", {"audio": sound}, scratch / record.name)
    same = storage.read_json("run", record)["audio"] == sound
    return path if same else path.with_stem(f"{path.stem}-{sound[:8]}")


def _transcripts(path: Path, notes: list[str]) -> pd.DataFrame | None:
    if not path.exists():
        return None
    try:
        storage.verify(path)
        return pd.DataFrame(storage.read_json("run", path)["transcripts"])
    except DamagedError:
        notes.append(f"{path.parent.name}/{path.name} was damaged, and is made again.")
        path.unlink()
        storage.listing_of(path).unlink(missing_ok=True)
        return None


def _carry_out_all(runs: list[_Run], executor: Executor | None, progress: bool) -> dict[Path, str]:
    failures = {}
    with progress_bar(progress, "Training", len(runs)) as bar:
        if executor is None:
            for run in runs:
                failures[run.output] = _carry_out(run)
                bar.update()
            return failures
        futures = {executor.submit(_carry_out, run): run.output for run in runs}
        try:
            for future in as_completed(futures):
                error = future.exception()  # such as a worker that died
                failures[futures[future]] = repr(error) if error else future.result()
                bar.update()
        finally:
            for future in futures:
                future.cancel()
    return failures


def _joined(test: pd.DataFrame, hypotheses: pd.DataFrame) -> pd.DataFrame:
    frames.require_columns(hypotheses, ["id", "text"], "what the trainer returns")
    if len(hypotheses) != len(test):
        raise InputError(
            f"The trainer returned {count(len(hypotheses), 'transcript')} for "
            f"{count(len(test), 'test utterance')}. It must return one for each."
        )
    return join_transcripts(test, hypotheses)


def _carry_out(task: _Run) -> str:
    """Do one run. Return why it failed, or ""."""
    run, trainer, train, test, seed, output = task
    folder = output.parent
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # A worker can outlive a killed parent. Wait for it, and use what it did.
        with locked(folder, wait=True):
            if output.exists():
                return ""
            hypotheses = _joined(test, trainer.run(train, test, folder, seed))
            transcripts = {"id": hypotheses.id, "text": hypotheses.hypothesis}
            with folders.caching(output) as scratch:
                record = {
                    "run": run,
                    "seed": seed,
                    "settings": trainer.settings,
                    "transcripts": transcripts,
                }
                storage.write_json("run", record, scratch / output.name)
    except Exception as error:
        (folder / "failure.txt").write_text(traceback.format_exc(), encoding="utf-8")
        return repr(error)
    (folder / "failure.txt").unlink(missing_ok=True)
    return ""
