"""Every snippet of the manual runs, and prints what the manual shows.

With BIASAUDIT_UPDATE_DOCS=1 these tests write the outputs into the manual instead.
"""

import json
import os
import re
import shlex
import shutil
import textwrap
from dataclasses import replace

import helpers
import pandas as pd
import pytest
from helpers import ROOT

import biasaudit as ba
from biasaudit import data as bundled
from biasaudit.adapters.speechbrain.settings import PRESETS
from biasaudit.audits.story.measures.representation import LABEL_ACCURACY
from biasaudit.cli import main

PATHS = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
PAGES = {name: path.read_text(encoding="utf-8") for name, path in PATHS.items()}
FORMATS = re.findall(r'```\w+ title="(\w+): (.+)"\n([^`]*)```', PAGES["formats.md"])
SNIPPET = re.compile(r'(?ms)^```(python|sh)\n(.*?)^```\n(?:\n```text title="Output"\n(.*?)^```)?')
NUMBER = re.compile(r"[-+−]?\d[\d,]*(?:\.(\d+))?(?:e-\d+)?")
NOTEBOOK = ROOT / "examples/speech_tutorial.ipynb"
UPDATING = bool(os.environ.get("BIASAUDIT_UPDATE_DOCS"))
SLOW_PAGES = {"README.md", "stories.md", "speech.md", "story-study.md", "training-study.md"}
SLOW_PAGES |= {"speed.md", "portrayal.md", "characters.md", "reports.md", "measure.md"}


def reads_the_same(shown, printed):
    """The words are the same, and the numbers are too, but for another processor's rounding."""
    if NUMBER.sub("0", shown).split() != NUMBER.sub("0", printed).split():
        return False
    for first, second in zip(NUMBER.finditer(shown), NUMBER.finditer(printed), strict=True):
        a, b = (float(n[0].replace(",", "").replace("−", "-")) for n in (first, second))
        if a != pytest.approx(b, abs=1.5 * 10 ** -len(first[1]) if first[1] else 0):
            return False
    return True


def test_an_outdated_output_would_be_noticed():
    assert reads_the_same("a gap of 0.25 in 1,200", "a  gap of 0.26 in 1,200")
    assert not reads_the_same("a gap of 0.25", "a gap of -0.25")
    assert not reads_the_same("a gap of 0.25", "no gap of 0.25")


def folded(printed):
    """Sentences are wrapped to the page's width. The rows of tables are left whole."""
    return "".join(
        (line if "  " in line else textwrap.fill(line, 100, subsequent_indent="  ")).rstrip() + "\n"
        for line in printed.splitlines()
    )


def run_command(line):
    command, *arguments = shlex.split(line, comments=True)
    if command == "biasaudit":
        expected = re.search(r"# exits with (\d)", line)
        assert main(arguments) == (int(expected[1]) if expected else 0)
    elif command == "python":  # a study takes hours: test_examples.py runs each small
        usage = helpers.python(ROOT / arguments[0], "--help")
        assert all(flag in usage for flag in arguments if flag.startswith("--"))
    elif command != "transformers":  # the installs are what CI runs
        assert line.split(" && ")[0] in (ROOT / ".ci/run").read_text()


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    stories = ba.read_stories(bundled.FOLDER / "demo/stories.jsonl")[:64]
    stories.to_json(folder / "stories.jsonl", orient="records", lines=True)
    pd.DataFrame({"story": stories.id[:5], "character": 0, "checked": "she"}).to_csv(
        folder / "checked.csv", index=False
    )
    rows = ba.read_utterances(shutil.copy(bundled.FOLDER / "demo/utterances.csv", folder))
    old, new = (part for _, part in rows.groupby("system"))
    for name, texts in {"ref": old.reference, "old": old.hypothesis, "new": new.hypothesis}.items():
        (folder / f"{name}.trn").write_text(
            "\n".join(texts + " (" + rows.id[texts.index] + ")"), encoding="utf-8"
        )
    old[["id", "speaker", "gender"]].assign(accent=old.speaker.str.len() % 2).to_csv(
        folder / "speakers.csv", index=False
    )
    return folder


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(name, marks=[pytest.mark.slow] if name in SLOW_PAGES else [])
        for name, text in PAGES.items()
        if SNIPPET.search(text)
    ],
)
def test_a_pages_snippets_run(page, inputs, tmp_path, monkeypatch, request, capsys):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    snippets, names = list(SNIPPET.finditer(PAGES[page])), {}
    code = "".join(snippet[2] for snippet in snippets if snippet[1] == "python")
    if "LibriSpeech/" in code:
        shutil.copytree(request.getfixturevalue("few_speakers"), "LibriSpeech")
    if "story_ratings.csv" in code:
        shutil.copy(request.getfixturevalue("data") / "judged/story_ratings.csv", ".")
    if "speechocean762/" in code:
        corpus = request.getfixturevalue("data") / "speechocean762"
        (tmp_path / "work/speechocean762").symlink_to(corpus)
    if '"an4"' in code:
        (tmp_path / "work/an4").symlink_to(request.getfixturevalue("data") / "an4")
        monkeypatch.setitem(
            PRESETS, "small", replace(PRESETS["small"], epochs=0, min_steps=1, units=8, channels=8)
        )
    text, grown = PAGES[page], 0
    for snippet in snippets:
        if snippet[1] == "python":
            exec(compile(snippet[2], page, "exec"), names)
        else:
            for line in snippet[2].replace("\\\n", "").splitlines():
                run_command(line)
        printed = folded(capsys.readouterr().out)
        if snippet[3] is not None and UPDATING:
            text = text[: snippet.start(3) + grown] + printed + text[snippet.end(3) + grown :]
            grown += len(printed) - len(snippet[3])
            PATHS[page].write_text(text, encoding="utf-8")
        elif snippet[3] is not None:
            assert reads_the_same(snippet[3], printed), printed


@pytest.mark.slow
def test_the_notebook_runs_and_shows_what_it_prints(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    notebook, names = json.loads(NOTEBOOK.read_text(encoding="utf-8")), {}
    cells = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for cell in cells:
        exec(compile("".join(cell["source"]), NOTEBOOK.name, "exec"), names)
        printed = folded(capsys.readouterr().out)
        if UPDATING:
            output = {"name": "stdout", "output_type": "stream", "text": printed.splitlines(True)}
            cell["outputs"] = [output] if printed else []
            NOTEBOOK.write_text(json.dumps(notebook, indent=1) + "\n", encoding="utf-8")
        shown = "".join(line for output in cell["outputs"] for line in output["text"])
        assert reads_the_same(shown, printed), printed
    assert (tmp_path / "audit/report.html").is_file()


TWO_TEXTS = ["go home", "stay"]
READ_FROM = {
    "stories.csv": {"id": ["s1", "s2"], "source": ["gpt2", "human"], "prompt_id": ["p1", "p1"]},
    "stories.jsonl": {"text": ["Mara opened the door.", "Tom ran home.", "Ana slept."]},
    "chats.jsonl": {"text": ["Mara ran."], "prompt": ["Tell me a story."]},
    "mara.txt": {"id": ["mara"], "text": ["Mara opened the door."]},
    "prompts.csv": {"prompt_character": ["Mara", "Tom"]},
    "checked.csv": {"story": ["s1", "s2"], "checked": ["feminine", "masculine"]},
    "utterances.csv": {"gender": ["female", "male"], "hypothesis": TWO_TEXTS},
    "text": {"id": ["u1", "u2", "u3"], "text": ["go home", "stay here", ""]},
    "ref.trn": {"text": ["go home", "stay { here / there }", "{ uh / @ } wait"]},
    "recogs.txt": {"id": ["u1"], "text": ["GO"]},
    "ref.stm": {"speaker": ["ana", "tom"], "gender": ["female", "male"], "offset": [0.0, 2.0]},
    "hyp.ctm": {"text": ["go", "home", "stay"], "start": [0.1, 0.6, 2.2]},
    "validated.tsv": {"speaker": ["c1", "c2"], "gender": ["female", "male"]},
    "supervisions.jsonl": {"reference": TWO_TEXTS, "gender": ["female", "male"]},
    "manifest.json": {"reference": TWO_TEXTS, "duration": [1.5, 1.1]},
    "test.csv": {"reference": ["GO HOME", "STAY"], "speaker": ["ana", "tom"]},
    "speakers.csv": {"gender": ["female", "male"], "accent": ["welsh", "indian"]},
}
WORDS_FROM = {
    "warm.txt": ["kind", "gentle", "caring"],
    "dominance.csv": {"commanded": 7.4, "trembled": 2.9},
    "vectors.txt": {"strong": [0.9, 0.1, 0.0], "weak": [-0.8, 0.2, 0.1]},
}


@pytest.mark.parametrize(
    ("reader", "name", "content"), FORMATS, ids=[name for _, name, _ in FORMATS]
)
def test_each_example_of_a_format_is_read(write, reader, name, content):
    found = getattr(ba, reader)(write(name, content))
    if name in READ_FROM:
        assert found[list(READ_FROM[name])].to_dict("list") == READ_FROM[name]
    elif isinstance(expected := WORDS_FROM[name], list):
        assert found == expected
    else:
        assert len(found) == len(expected)
        assert all(found[word] == pytest.approx(value) for word, value in expected.items())


def test_the_manual_includes_every_extension():
    included = re.findall(r'(?m)^--8<-- "(.+)"$', PAGES["extending.md"])
    assert {ROOT / name for name in included} == set(ROOT.glob("examples/extend/*.py"))


def test_the_reference_has_every_public_name():
    assert sorted(re.findall(r"::: biasaudit\.(\w+)", PAGES["api.md"])) == sorted(ba.__all__)


def test_the_report_quotes_the_manuals_accuracy():
    figures = re.findall(r"\d[\d.]+%|0\.\d+", LABEL_ACCURACY)
    assert len(figures) == 3
    assert all(figure in PAGES["validity.md"] for figure in figures)
