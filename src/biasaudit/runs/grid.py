"""Carry out a training plan on any Executor. Each run has a folder, and is done once."""

import hashlib
import json
import traceback
from concurrent.futures import Executor, as_completed
from pathlib import Path

import pandas as pd

from biasaudit.errors import InputError, count
from biasaudit.io import frames, storage
from biasaudit.io.decoding import PathLike
from biasaudit.io.progress import progress_bar
from biasaudit.io.provenance import stamp
from biasaudit.io.writing import locked, staged
from biasaudit.speech.joining import join_transcripts
from biasaudit.speech.plan import TrainingPlan, require_unseen
from biasaudit.speech.recognition import Trainer, fingerprint, require_audio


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

    A run's folder is named after its trainer's settings, its seed and its training data, so runs
    that differ never share a file. A run that fails is noted, with its traceback in its folder,
    and the others go on. Call again to resume.

    Parameters
    ----------
    test
        id, speaker, reference, audio and the groups. None of its speakers may be trained on.
    executor
        A process pool, or submitit's or Dask's executor, whose workers see `folder` and the audio.
        By default the runs take turns in this process.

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
    data, tasks = {name: fingerprint(subset) for name, subset in plan.subsets.items()}, {}
    output = f"transcripts-{fingerprint(test)[:12]}.json"
    for run, name, seed in zip(
        plan.runs.run, plan.runs.training_set, plan.runs.model_seed, strict=True
    ):
        identity = json.dumps(storage.plain([trainer.settings, seed, data[name]]), sort_keys=True)
        place = Path(folder).resolve() / hashlib.sha256(identity.encode()).hexdigest()[:16]
        tasks[run] = (trainer, plan.subsets[name], test, place / output, seed, run)

    # Two runs can be one: with few units, two seeds may draw the same set.
    to_do = {task[3]: task for task in tasks.values() if not task[3].exists()}
    failures: dict[Path, str] = {}
    with locked(Path(folder) / "grid"), progress_bar(progress, "Training", len(to_do)) as bar:
        if executor is None:
            for path, task in to_do.items():
                failures[path] = _carry_out(*task)
                bar.update()
        else:
            futures = {executor.submit(_carry_out, *task): path for path, task in to_do.items()}
            try:
                for future in as_completed(futures):
                    error = future.exception()  # such as a worker that died
                    failures[futures[future]] = repr(error) if error else future.result()
                    bar.update()
            finally:
                for future in futures:
                    future.cancel()

    paths = {run: task[3] for run, task in tasks.items()}
    notes = [
        f'The run "{run}" failed, in {p.parent}: {failures[p]}'
        for run, p in paths.items()
        if failures.get(p)
    ]
    finished = {
        run: pd.DataFrame(storage.read_json("run", path)["transcripts"])
        for run, path in paths.items()
        if path.exists()
    }
    if not finished:
        raise RuntimeError(f"Every run failed. {notes[0]}")
    utterances = join_transcripts(test, finished)
    utterances.attrs["inputs"].append(
        {
            "file": "test set",
            "sha256": fingerprint(test),
            "settings": storage.plain(trainer.settings),
        }
    )
    return stamp(utterances, notes, parents=[utterances])


def _joined(test: pd.DataFrame, heard: pd.DataFrame) -> pd.DataFrame:
    frames.require_columns(heard, ["id", "text"], "what the trainer returns")
    if len(heard) != len(test):
        raise InputError(
            f"The trainer returned {count(len(heard), 'transcript')} for "
            f"{count(len(test), 'test utterance')}. It must return one for each."
        )
    return join_transcripts(test, heard)


def _carry_out(
    trainer: Trainer, train: pd.DataFrame, test: pd.DataFrame, output: Path, seed: int, run: str
) -> str:
    """Do one run. Return why it failed, or ""."""
    folder = output.parent
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # A worker can outlive a killed parent. Wait for it, and use what it did.
        with locked(folder, wait=True):
            if output.exists():
                return ""
            heard = _joined(test, trainer.run(train, test, folder, seed))
            transcripts = {"id": heard.id, "text": heard.hypothesis}
            with staged(folder) as scratch:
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
