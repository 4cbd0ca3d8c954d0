"""Corpora as their makers lay them out: time-marked files, channels, and side files."""

import json

import helpers
import numpy as np
import pandas as pd
import pytest
import soundfile

import biasaudit as ba
from biasaudit.cli import main


def counts(utterances, **settings):
    return ba.WERComparator(**settings).score(utterances)[["errors", "words"]].values.tolist()


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


STM = """;; LABEL "F" "Female" "Women"
call A ana 0.0 2.0 <F> go (uh) home;tag
call A ana 2.0 4.0 <F> IGNORE_TIME_SEGMENT_IN_SCORING
call A tom 5.0 7.0 <o,male> stay { here / there }
call B kim 0.0 1.0 yes
"""
CTM = """CALL a 0.1 0.2 GO 0.9
CALL a 1.7 0.4 HOME 0.9
CALL a 2.5 0.2 NOISE 0.9
CALL a 4.5 0.2 STAY 0.9
CALL a * * <ALT_BEGIN>
CALL a 6.0 0.2 HAIR
CALL a * * <ALT>
CALL a 6.0 0.2 THERE
CALL a * * <ALT_END>
CALL a 9.0 0.2 NOW 0.9
"""


@pytest.mark.parametrize("names", [("ref.stm", "hyp.ctm"), ("ref.txt", "hyp.txt")])
def test_timed_words_go_to_the_segments_as_in_sclite(write, names):
    references, words = ba.read_corpus(write(names[0], STM)), write(names[1], CTM)
    rows = ba.join_transcripts(references, ba.read_transcripts(words))
    assert counts(rows) == [[0, 3], [0, 0], [1, 2], [1, 1]]
    assert rows.gender.fillna("").tolist() == ["female", "female", "male", ""]


def test_a_ctm_of_whole_utterances_joins_by_id(write):
    references = pd.DataFrame({"id": ["u1", "u2"], "speaker": "s", "text": ["go home", "stay"]})
    words = ba.read_transcripts(write("h.ctm", "u1 1 0.5 0.1 home\nu1 1 0.1 0.1 go\nu2 1 0 1 x\n"))
    assert counts(ba.join_transcripts(references, words)) == [[0, 2], [1, 1]]


def test_a_recording_that_the_ctm_lacks_is_missing(write):
    references = ba.read_corpus(write("r.stm", STM + "other A bo 0.0 1.0 no\n"))
    with pytest.raises(ba.InputError, match="other-A-bo"):
        ba.join_transcripts(references, ba.read_transcripts(write("h.ctm", CTM)))


def test_nists_conversations_are_scored_as_sclite_scores_them(data):
    rows = ba.join_transcripts(
        ba.read_corpus(data / "formats/sctk/lvc_ref.stm"),
        ba.read_transcripts(data / "formats/sctk/lvc_hyp.ctm"),
    )
    assert np.sum(counts(rows), axis=0) == pytest.approx([937, 1779], rel=0.01)


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("a.srt", "1\n00:00:01,000 --> 00:00:02,000\ngo home\n", "SRT"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\ngo home\n", "WebVTT"),
        ("a.stm", "call A ana 2.0 1.0 go\n", "line 1: an stm"),
        ("a.ctm", CTM, "ctm"),
    ],
)
def test_what_cannot_be_a_reference_is_refused_by_name(write, name, text, named):
    with pytest.raises(ba.InputError, match=named):
        ba.read_corpus(write(name, text))


def test_a_whole_table_needs_no_ids_and_its_systems_are_paired(write):
    header = "system,speaker,file,reference,hypothesis\n"
    text = "a,s1,1.wav,go,go\na,s2,1.wav,go,no\nb,s2,1.wav,go,go\nb,s1,1.wav,go,go\n"
    rows = ba.read_utterances(write("r.csv", header + text))
    assert rows.id.tolist() == ["1", "2", "2", "1"]


def test_counts_may_be_given_by_kind(write):
    text = "id,speaker,words,substitutions,deletions,insertions\nu1,a,20,2,1,1\nu2,b,10,0,1,0\n"
    assert counts(ba.read_utterances(write("c.csv", text))) == [[4, 20], [1, 10]]


def test_a_segments_id_does_not_depend_on_the_other_rows(write):
    first, second = ({"audio_filepath": "c.wav", "offset": t, "speaker": "a"} for t in (0, 2.5))
    references = write("r.json", lines(first | {"text": "a b"}, second | {"text": "c d"}))
    heard = ba.read_transcripts(write("h.json", lines(second | {"pred_text": "c"})))
    rows = ba.join_transcripts(ba.read_corpus(references), heard, missing="delete")
    assert counts(rows) == [[2, 2], [1, 2]]


def test_kaldis_other_maps_are_metadata(write, tmp_path):
    for name, text in {
        "text": "u go",
        "utt2spk": "u s",
        "spk2age": "s 41",
        "utt2accent": "u uk",
    }.items():
        write(name, text)
    assert ba.read_corpus(tmp_path)[["age", "accent"]].values.tolist() == [[41, "uk"]]


def test_common_voices_side_files_and_answers(write, tmp_path):
    write("clip_durations.tsv", "clip\tduration[ms]\na.mp3\t1500\n")
    table = "client_id\tpath\tsentence\tgender\ns\ta.mp3\tgo\tdo_not_wish_to_say\n"
    row = ba.read_corpus(write("test.tsv", table)).iloc[0]
    assert (row.duration, pd.isna(row.gender)) == (1.5, True)
    write("audios/b.mp3", "")
    table = "client_id\taudio_id\taudio_file\tduration_ms\tprompt\ttranscription\n"
    table += "s\t7\tb.mp3\t2000\tWhy?\tso\n"
    row = ba.read_corpus(write("ss-corpus.tsv", table)).iloc[0]
    assert (row.reference, row.audio, row.duration) == ("so", str(tmp_path / "audios/b.mp3"), 2)


def test_espnets_ids_match_librispeechs():
    references = pd.DataFrame({"id": ["19-198-0001"], "text": "go"})
    heard = references.assign(id="19_198-19-198-0001")
    assert counts(ba.join_transcripts(references, heard)) == [[0, 1]]


class Pitch:
    """Hears a tone's frequency and its length."""

    settings = "a tone's pitch"

    def __init__(self, fails_after=np.inf):
        self.heard = 0
        self.fails_after = fails_after

    def transcribe(self, waves):
        if self.heard >= self.fails_after:
            raise KeyboardInterrupt
        self.heard += len(waves)
        peaks = [np.abs(np.fft.rfft(wave)).argmax() * 16_000 / len(wave) for wave in waves]
        return [f"{p:.0f} {len(w) / 16_000:g}" for p, w in zip(peaks, waves, strict=True)]


@pytest.fixture
def call(tmp_path):
    """Two seconds, with 200 Hz on the first channel and 300 Hz on the second."""
    times = np.arange(32_000)[:, None] / 16_000
    soundfile.write(tmp_path / "call.wav", np.sin(2 * np.pi * times * [200, 300]) / 2, 16_000)
    return str(tmp_path / "call.wav")


def test_each_speaker_is_heard_on_their_own_channel_and_at_their_speed(call, write, tmp_path):
    recording = {"id": "c", "sources": [{"type": "file", "channels": [0, 1], "source": call}]}
    faster = recording | {"transforms": [{"name": "Speed", "kwargs": {"factor": 1.25}}]}
    cuts = [
        {
            "start": 0,
            "duration": 1,
            "recording": source,
            "supervisions": [{"id": i, "start": 0, "duration": 1, "channel": channel, "text": "a"}],
        }
        for i, (source, channel) in enumerate([(recording, 0), (recording, 1), (faster, 0)])
    ]
    corpus = ba.read_corpus(write("cuts.jsonl", lines(*cuts)))
    assert ba.transcribe(Pitch(), corpus).text.tolist() == ["200 1", "300 1", "250 1"]
    for name, text in {"text": "u a", "segments": "u c 0 1 1", "wav.scp": f"c {call}"}.items():
        write(f"kaldi/{name}", text)
    assert ba.transcribe(Pitch(), ba.read_corpus(tmp_path / "kaldi")).text.tolist() == ["300 1"]


@pytest.fixture
def clips(call):
    table = pd.DataFrame({"id": range(20), "duration": np.arange(1, 21) / 10})
    return table.assign(
        audio=call, offset=0, reference="200 1", speaker=table.id, gender=["f", "m"] * 10
    )


def test_transcripts_are_kept_resumed_mended_and_reused(clips, tmp_path):
    store = tmp_path / "kept/pitch.jsonl"
    with pytest.raises(KeyboardInterrupt):
        ba.transcribe(Pitch(fails_after=16), clips, store=store)
    store.write_bytes(store.read_bytes()[:-20].replace(b'"id": 3,', b'"id": ,'))
    again = Pitch()
    assert ba.transcribe(again, clips, store=store).equals(ba.transcribe(Pitch(), clips))
    assert again.heard == 6
    regrouped = clips.assign(age=["old"] * 10 + ["young"] * 10)
    ba.audit_asr(regrouped, "age", recognizers={"pitch": again}, transcripts=store.parent)
    assert again.heard == 6


@pytest.mark.parametrize(
    "wrong", [{"by": "age"}, {"adjust": "age"}, {"measures": ["snr"]}, {"against": "x"}]
)
def test_a_bad_design_is_refused_before_any_audio_is_heard(clips, wrong):
    with pytest.raises(ba.InputError):
        ba.audit_asr(clips, recognizers={"a": Pitch(fails_after=0)}, **wrong)


def test_the_command_refuses_it_before_it_loads_a_model(clips, tmp_path, capsys):
    clips.to_csv(tmp_path / "c.csv", index=False)
    arguments = f"asr --reference {tmp_path}/c.csv --model none --by age --out {tmp_path}/o"
    assert main(arguments.split()) == 2
    assert 'no "age"' in capsys.readouterr().err


def test_one_file_can_hold_both_sides_and_a_mistyped_column_is_refused(write, tmp_path, capsys):
    rows = "".join(f"u{i},s{i},{'fm'[i % 2]},go home,go,other\n" for i in range(4))
    both = write("both.csv", "id,speaker,gender,a,b,text\n" + rows)
    trn = write("ref.trn", "".join(f"go home (u{i})\n" for i in range(4)))

    def run(arguments):
        return main(f"asr --hypothesis {both} --out {tmp_path}/o --quiet {arguments}".split())

    assert run(f"--reference {both} --column reference=a --column text=b") == 0
    assert ba.Audit.load(tmp_path / "o").tables["systems"].wer.tolist() == [0.5]
    assert run(f"--reference {both} --column text=b") == 2
    assert run(f"--reference {trn} --speakers {both} --column text=bb") == 2
    assert 'No file has the column "bb"' in capsys.readouterr().err


def test_a_reference_is_not_taken_for_a_hypothesis_that_has_another_name(write):
    with pytest.raises(ba.InputError, match='may be in "whisper"'):
        ba.read_transcripts(write("t.csv", "id,reference,whisper\nu1,go home,no foam\n"))


@pytest.mark.parametrize("second", ["go home (music)", "check the name, model, duration, and size"])
def test_kaldi_text_is_not_taken_for_another_format(write, second):
    found = ba.read_transcripts(write("text", f"u1 hello there (laughs)\nu2 {second}\n"))
    assert found.text.tolist() == ["hello there (laughs)", second]


def test_an_audio_path_may_name_the_folder_of_clips(write):
    clip = write("clips/a.wav", "")
    corpus = ba.read_corpus(write("t.csv", "audio,reference\nclips/a.wav,go\n"))
    assert corpus.audio.tolist() == [str(clip)]


def test_an_export_leaves_the_files_of_another_toolkit(write, tmp_path):
    theirs = [write("out/segments", "u1 u1 0.0000 3.2100\n"), write("out/text", "u1 mine\n")]
    ba.write_manifest(helpers.tones(tmp_path, 2), tmp_path / "out", format="lhotse")
    assert [path.read_text() for path in theirs] == ["u1 u1 0.0000 3.2100\n", "u1 mine\n"]
