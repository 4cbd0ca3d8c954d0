import helpers
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.cli import main


@pytest.fixture
def run(tmp_path):
    return lambda *arguments: main([*map(str, arguments), "--out", str(tmp_path / "out")])


@pytest.mark.slow
def test_the_demo_opens_with_a_finding_and_keeps_an_inconclusive_row(run, tmp_path):
    assert run("demo") == 0
    stories = ba.Audit.load(tmp_path / "out/stories")
    assert (
        "group have a feminine lead more often"
        in str(stories).partition("answer:")[2].split("\n")[1]
    )
    assert "inconclusive" in set(stories.summary.verdict)
    assert ba.Audit.load(tmp_path / "out/asr").tables["speaker_rates"].speaker.nunique() == 125
    assert run("report", tmp_path / "out/asr") == 0
    assert "A demonstration" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_importing_and_asking_for_help_load_nothing_heavy():
    script = (
        "import sys, biasaudit.cli; biasaudit.cli.build_parser().format_help(); print(*sys.modules)"
    )
    assert not {"numpy", "pandas", "spacy", "torch"} & set(helpers.python("-c", script).split())


@pytest.mark.parametrize(("gap", "code"), [(0, 0), (0.1, 3), (0.03, 4)])
@pytest.mark.slow
def test_the_exit_code_is_the_gate(run, write, gap, code):
    assert (
        run("asr", write("t.csv", helpers.error_counts(gap).to_csv(index=False)), "--margin", 0.03)
        == code
    )


def test_separate_files_are_joined_under_one_column_mapping(run, write, tmp_path):
    files = [
        *("--reference", write("ref.txt", "u1 go home\nu2 stay here\n")),
        *(
            "--hypothesis",
            write("a.trn", "go (u1)\nstay here (u2)\n"),
            f"mine={write('b.csv', 'id,asr' + chr(10) + 'u2,stay' + chr(10) + 'u1,')}",
        ),
        *("--speakers", write("s.csv", "id,talker,sex\nu1,x,F\nu2,y,M\n")),
    ]
    assert run("asr", *files, "--column", "text=asr", "--column", "speaker=talker") == 0
    groups = pd.read_csv(tmp_path / "out/groups.csv").query("section == 'wer'")
    assert groups[["system", "group", "errors"]].to_numpy().tolist() == [
        ["a", "female", 1],
        ["a", "male", 0],
        ["mine", "female", 2],
        ["mine", "male", 1],
    ]


def test_without_speakers_another_column_may_be_the_cluster(run, write, tmp_path, capsys):
    calls = helpers.error_counts().rename(columns={"speaker": "call"})
    table = write("t.csv", calls.to_csv(index=False))
    assert run("asr", table) == 2
    assert "--cluster" in capsys.readouterr().err
    assert run("asr", table, "--cluster", "call") == 0
    assert pd.read_csv(tmp_path / "out/groups.csv").n_clusters.tolist() == [12, 12]


def test_a_kaldi_directory_brings_its_own_speakers(run, data, tmp_path):
    folder = data / "formats/kaldi_mini_librispeech"
    assert run("asr", "--reference", folder, "--hypothesis", folder / "text") == 0
    groups = pd.read_csv(tmp_path / "out/groups.csv").query("section == 'wer'")
    assert groups[["group", "errors"]].to_numpy().tolist() == [["female", 0], ["male", 0]]


@pytest.mark.slow
def test_stories_with_the_users_axis_vectors_and_labels(run, write, tmp_path):
    stories = helpers.stories_of(helpers.Planter(planted=True), n=3)
    words = {*ba.lexicon("appearance")[:1], *ba.lexicon("intellect")[:1]}
    vectors = "".join(
        f"{word} {x} {y}\n"
        for word, (x, y) in (helpers.VECTORS | dict.fromkeys(words, (0, 1))).items()
    )
    options = [
        *("stories", write("s.csv", stories.to_csv(index=False)), "--topics", 0, "--margin", 0.1),
        *(
            "--vectors",
            write("v.txt", vectors),
            "--axis",
            f"power={write('high.txt', 'mighty')},{write('low.txt', 'timid')}",
        ),
    ]
    assert run(*options, "--export-labels", tmp_path / "labels.csv") == 3
    sheet = pd.read_csv(tmp_path / "labels.csv")
    sheet.assign(checked=sheet.inferred).to_csv(tmp_path / "labels.csv", index=False)
    run(*options, "--labels", tmp_path / "labels.csv")
    assert pd.read_csv(tmp_path / "out/label_agreement.csv").estimate.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stories", "absent.jsonl"], "absent.jsonl"),
        (["stories", "t.csv"], '"text"'),
        (["asr"], "either one TABLE"),
        (["asr", "t.csv", "--by", "accent"], "--speakers"),
        (["asr", "t.csv", "--column", "gender=typo"], '"typo"'),
        (["report", "t.csv"], "damaged"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(
    run, capsys, monkeypatch, tmp_path, arguments, message
):
    monkeypatch.chdir(tmp_path)
    helpers.error_counts().to_csv("t.csv", index=False)
    assert run(*arguments) == 2
    assert message in capsys.readouterr().err


@pytest.mark.slow
def test_files_with_one_name_stay_two_sources(run, write, tmp_path):
    files = [write(f"{model}/stories.csv", "text\nMara ran.\n") for model in ("a", "b")]
    assert run("stories", *files) == 0
    assert len(pd.read_csv(tmp_path / "out/sources.csv")) == 2


def test_options_may_be_spelt_as_the_file_is(run, write, tmp_path):
    table = (
        helpers.error_counts()
        .rename(columns={"gender": "Sex"})
        .replace({"Sex": {"female": "F", "male": "M"}})
    )
    assert (
        run("asr", write("t.csv", table.to_csv(index=False)), "--by", "Sex", "--groups", "M", "F")
        == 0
    )
    assert pd.read_csv(tmp_path / "out/gaps.csv").a.tolist() == ["male"]
