import json

import helpers
import pandas as pd
import pytest

import biasaudit as ba

WER_FILE = """%WER 50.00 [ 1 / 2, 0 ins, 1 del, 0 sub ]
ALIGNMENTS
u1, %WER 50.00 [ 1 / 3, 0 ins, 1 del, 0 sub ]
go ; back  ; home
=  ;   D   ;  =
go ; <eps> ; home
"""


def texts(*pairs):
    return pd.DataFrame(pairs, columns=["id", "text"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("text", "u1 go home\n"),
        ("hyp.tsv", "u1\tgo home\r\n"),
        ("hyp.trn", ";; a comment\n<s> go home </s> (u1)\n"),
        ("hyp.txt", "go home (u1)\n"),
        ("recogs.txt", "u1:\tref=['x']\nu1:\thyp=['go', 'home']\n"),
        ("hyp.csv", "Utterance ID;Prediction\nu1;go home\n"),
        ("nemo.json", '{"audio_filepath": "u1", "text": "x", "pred_text": "go home"}\n'),
        ("wer_test.txt", WER_FILE),
    ],
)
def test_each_format_gives_the_same_transcript(write, name, content):
    assert ba.read_transcripts(write(name, content)).to_numpy().tolist() == [["u1", "go home"]]


def test_text_stays_text_and_an_empty_hypothesis_is_all_deletions(write):
    path = write(
        "t.csv",
        "id,speaker,gender,reference,hypothesis\n1,007,f,null,NA\n2,7,f,nan,nan\n3,7,f,go home,\n",
    )
    found = ba.WERComparator().compare(ba.read_utterances(path))
    assert found.utterances.errors.tolist() == [1, 0, 2]
    assert found.utterances.deletions.tolist() == [0, 0, 2]
    assert found.groups.n_clusters[0] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a (u1)\nb (u2)\nc (u1)\n", r'h.trn, line 3: id "u1" appears twice \(first on line 1\)'),
        ("a (u1)\nb\n", "h.trn, line 2: no id"),
    ],
)
def test_a_repeated_or_missing_id_names_the_file_and_line(write, content, message):
    with pytest.raises(ba.InputError, match=message):
        ba.read_transcripts(write("h.trn", content))


@pytest.fixture
def mismatched():
    references = texts(("u1", "a"), ("u2", "b c")).assign(
        speaker=["s1", "s2"], gender=["female", "male"]
    )
    return references, texts(("u1", "a"), ("u3", "d"))


def test_ids_that_differ_are_listed(mismatched):
    with pytest.raises(ba.InputError, match=r'"u2".*"u3"'):
        ba.join_transcripts(*mismatched)


def test_dropping_or_deleting_is_counted_by_group(mismatched):
    dropped, deleted = (
        ba.WERComparator().compare(ba.join_transcripts(*mismatched, missing=m))
        for m in ("drop", "delete")
    )
    assert dropped.excluded[["group", "n"]].to_numpy().tolist() == [["male", 1]]
    assert deleted.flagged[["group", "n"]].to_numpy().tolist() == [["male", 1]]
    assert deleted.groups.deletions.tolist() == [0, 2]


@pytest.mark.parametrize("name", ["utt007", "mary-ann-01"])
def test_a_speaker_is_never_guessed(name):
    with pytest.raises(ba.InputError, match="never guessed"):
        ba.join_transcripts(texts((name, "a")), texts((name, "a")))


def test_librispeech_chapters_are_one_speaker_whatever_a_manifest_says(write):
    path = write(
        "m.csv",
        "ID,duration,wav,spk_id,wrd\n19-198-0001,1,a.flac,19-198,A\n19-227-0001,1,b.flac,19-227,B\n",
    )
    assert ba.read_corpus(path).speaker.tolist() == ["19", "19"]


def test_trn_ids_match_in_any_case_and_that_is_reported():
    with pytest.warns(ba.InputWarning, match="letter case"):
        rows = ba.join_transcripts(texts(("AB1", "a")).assign(speaker="s"), texts(("ab1", "b")))
    assert rows.hypothesis.tolist() == ["b"]


def test_spellings_of_a_gender_merge_and_no_answer_is_unknown(write):
    path = write(
        "s.csv", "speaker,sex\n1,F\n2,f\n3,Female \n4,female_feminine\n5,nonbinary\n6,\n7,NA\n"
    )
    with pytest.warns(ba.InputWarning, match='read as "female"'):
        genders = ba.read_speakers(path).gender
    assert genders.fillna("?").tolist() == ["female"] * 4 + ["nonbinary", "?", "?"]


def test_an_unmatched_quote_in_common_voice_swallows_nothing(write):
    path = write(
        "validated.tsv",
        'client_id\tpath\tsentence\na\t1.mp3\t"Go home\nb\t2.mp3\tStay\nc\t3.mp3\tRun" he said\n',
    )
    assert ba.read_corpus(path).reference.tolist() == ['"Go home', "Stay", 'Run" he said']


def test_a_pipe_in_wav_scp_is_never_run(write, tmp_path):
    write("data/text", "u1 go\n"), write("data/utt2spk", "u1 s1\n")
    write("data/wav.scp", f"u1 touch {tmp_path / 'ran'} |\n")
    corpus = ba.read_corpus(tmp_path / "data")
    with pytest.raises(ba.InputError, match=r'"u1" is a shell pipe'):
        ba.SpeechBrainTrainer("small").run(corpus, corpus, tmp_path / "run")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("toolkit", ["speechbrain", "kaldi", "lhotse"])
def test_a_manifest_reads_back(tmp_path, toolkit):
    corpus = helpers.tones(tmp_path, 2).assign(offset=[0.25, 0], duration=[0.5, 1])
    again = ba.read_corpus(ba.write_manifest(corpus, tmp_path / "out", format=toolkit))
    pd.testing.assert_frame_equal(again[corpus.columns], corpus, check_dtype=False)


def test_speechbrains_json_manifest_is_read(write, tmp_path):
    record = {"u1": {"wav": "{data_root}/a.wav", "length": 1.5, "words": "GO HOME", "spk_id": "s1"}}
    row = ba.read_corpus(write("train.json", json.dumps(record, indent=2))).iloc[0]
    assert [row.id, row.reference, row.speaker, row.audio] == [
        "u1",
        "GO HOME",
        "s1",
        str(tmp_path / "a.wav"),
    ]


def test_a_bar_in_a_readers_name_shifts_nothing(data):
    speakers = ba.read_speakers(data / "LibriSpeech/SPEAKERS.TXT").set_index("speaker")
    assert speakers.loc["60", ["gender", "name"]].tolist() == ["male", "|CBW|Simon"]


@pytest.mark.parametrize(
    "name",
    [
        "formats/kaldi_mini_librispeech",
        "formats/lhotse/cuts.json",
        "formats/lhotse/supervisions.jsonl.gz",
        "formats/common_voice_ur.tsv",
        "artie/artie-bias-corpus.tsv",
        "LibriSpeech/test-clean",
        "an4",
    ],
)
def test_real_corpora_load_with_their_speakers(data, name):
    corpus = ba.read_corpus(data / name)
    assert corpus.id.is_unique
    assert corpus.speaker.notna().all()
    assert corpus.reference.str.len().min() > 0


def test_trn_and_kaldi_copies_of_one_output_agree(data):
    folder = data / "librispeech_results/test-clean"
    rows = ba.join_transcripts(
        ba.read_corpus(folder / "espnet_ref.trn"), ba.read_transcripts(folder / "espnet_hyp.trn")
    )
    assert ba.WERComparator().score(rows).errors.sum() == 3376


def test_alternatives_score_within_two_errors_of_sclite(data):
    references, heard = (
        ba.read_transcripts(data / f"formats/sctk/csrnab.{side}") for side in ("ref", "hyp")
    )
    rows = ba.join_transcripts(references.assign(speaker="any"), heard)
    assert abs(ba.WERComparator().score(rows).errors.sum() - 169) <= 2
    assert ba.WERComparator(normalizer=str.lower).score(rows)[
        ["errors", "words"]
    ].sum().tolist() == [169, 1406]


@pytest.mark.parametrize("separator", "\t;,")
def test_a_table_of_two_systems_is_not_taken_for_kaldis_text(write, separator):
    text = "clip|small|large\nu1|go hum|go home\nu2|stay|stay here\n".replace("|", separator)
    path = write("heard.txt", text)
    with pytest.raises(ba.InputError, match="column"):
        ba.read_transcripts(path)
    read = ba.read_transcripts(path, columns={"id": "clip", "text": "large"})
    assert read.text.tolist() == ["go home", "stay here"]


def test_a_withheld_answer_is_no_group(write):
    text = "speaker,gender\na,f\nb,CONSENT_REVOKED\nc,Prefer not to say\n"
    assert ba.read_speakers(write("who.csv", text)).gender.isna().tolist() == [False, True, True]


def test_an_endless_duration_and_an_empty_list_of_chapters_are_refused(write):
    record = '{"id": "u", "recording_id": "r", "start": 0, "duration": 1e999, "text": "go"}'
    with pytest.raises(ba.InputError, match="duration is inf"):
        ba.read_corpus(write("supervisions.jsonl", record))
    with pytest.raises(ba.InputError, match="empty"):
        ba.read_chapters(write("CHAPTERS.TXT", "; only a comment\n"))
