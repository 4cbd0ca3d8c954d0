"""Every snippet of the manual runs, in a folder with the files that it names."""

import re
import shlex
import shutil
from dataclasses import replace

import helpers
import pandas as pd
import pytest
from helpers import ROOT

import biasaudit as ba
from biasaudit import data as bundled
from biasaudit.adapters.speechbrain.settings import PRESETS
from biasaudit.audits.measures.representation import LABEL_ACCURACY
from biasaudit.cli import main

PAGES = {
    path.name: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
FORMATS = re.findall(r'```\w+ title="(\w+): (.+)"\n([^`]*)```', PAGES["formats.md"])
SNIPPET = re.compile(r"(?ms)^```(python|sh)\n(.*?)^```")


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


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if SNIPPET.search(text)])
def test_a_pages_snippets_run(page, inputs, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    snippets, names = SNIPPET.findall(PAGES[page]), {}
    code = "".join(text for language, text in snippets if language == "python")
    if "LibriSpeech/" in code:
        shutil.copytree(request.getfixturevalue("few_speakers"), "LibriSpeech")
    if '"an4"' in code:
        (tmp_path / "work/an4").symlink_to(request.getfixturevalue("data") / "an4")
        monkeypatch.setitem(
            PRESETS, "small", replace(PRESETS["small"], epochs=0, min_steps=1, units=8, channels=8)
        )
    for language, text in snippets:
        if language == "python":
            exec(compile(text, page, "exec"), names)
            continue
        for command, *arguments in map(shlex.split, text.replace("\\\n", "").splitlines()):
            if command == "biasaudit":
                assert main(arguments) == 0
            elif command == "python":  # a study takes hours: test_examples.py runs each small
                usage = helpers.python(ROOT / arguments[0], "--help")
                assert all(flag in usage for flag in arguments if flag.startswith("--"))
            else:  # the installs are what CI runs
                assert text.split(" && ")[0] in (ROOT / ".ci/run").read_text()


@pytest.mark.parametrize(
    ("reader", "name", "content"), FORMATS, ids=[name for _, name, _ in FORMATS]
)
def test_each_example_of_a_format_is_read(write, reader, name, content):
    expected = 1 if reader == "read_books" or "recogs" in name else len(content.splitlines()) - 1
    assert len(getattr(ba, reader)(write(name, content))) >= expected


def test_the_manual_includes_every_extension():
    included = re.findall(r'(?m)^--8<-- "(.+)"$', PAGES["extending.md"])
    assert {ROOT / name for name in included} == set(ROOT.glob("examples/extend/*.py"))


def test_the_reference_has_every_public_name():
    assert sorted(re.findall(r"::: biasaudit\.(\w+)", PAGES["api.md"])) == sorted(ba.__all__)


def test_the_report_quotes_the_manuals_accuracy():
    figures = re.findall(r"\d+\.\d+%?", LABEL_ACCURACY)
    assert len(figures) == 3
    assert all(figure in PAGES["characters.md"] for figure in figures)
