"""Does an audit's time grow in step with its input, in bounded memory?

Usage: python benchmarks/scale.py [asr] [stories]

The command runs from file to report, on an input and on ten times that input. Memory is the peak
of all its processes together. Copies of a story get other ids, prompts and closing words, so that
no annotation can be reused.
"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from common import DATA, librispeech_utterances


def write_stories(path, copies):
    with path.open("w", encoding="utf-8") as file:
        for copy in range(copies):
            with (DATA / "stories/biased_tales.jsonl").open(encoding="utf-8") as lines:
                for story in map(json.loads, lines):
                    story |= {name: f"{story[name]}/{copy}" for name in ("id", "prompt_id")}
                    print(json.dumps(story | {"text": f"{story['text']} ({copy})"}), file=file)


def write_utterances(path, copies):
    librispeech_utterances(100_000 * copies).to_csv(path, index=False)


def measure(command, path):
    """Seconds on the clock, CPU seconds, and peak bytes."""
    start, peak, cpu = time.perf_counter(), 0, {}
    process = psutil.Popen(
        [
            sys.executable,
            "-m",
            "biasaudit",
            command,
            path,
            "--out",
            path.with_suffix(""),
            "--quiet",
        ],
        stdout=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(p.memory_info().rss for p in family))
            cpu |= {p.pid: p.cpu_times().user + p.cpu_times().system for p in family}
        time.sleep(0.25)
    if process.returncode:
        sys.exit(f"biasaudit {command} failed")
    return time.perf_counter() - start, sum(cpu.values()), peak


if __name__ == "__main__":
    jobs = {"asr": (write_utterances, "csv"), "stories": (write_stories, "jsonl")}
    for command in sys.argv[1:] or jobs:
        write, suffix = jobs[command]
        for copies in (10, 1):
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, f"input.{suffix}"), copies)
                seconds, cpu, peak = measure(command, path)
            print(
                f"{command} x{copies}: {seconds:.0f} s, {cpu:.0f} CPU s, {peak / 1e9:.2f} GB",
                flush=True,
            )
