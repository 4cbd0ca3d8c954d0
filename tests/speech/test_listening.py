"""Conditions, the acoustics of utterances, and what is recorded of a corpus and a recogniser."""

import hashlib
import json
import threading

import numpy as np
import pandas as pd
import pytest
import soundfile
from pytest import approx
from scipy import stats

import biasaudit as ba
from biasaudit.io import provenance
from biasaudit.speech import voices
from biasaudit.speech.languages import languages_of

SECOND = np.arange(16_000) / 16_000


def tone(hertz):
    return np.sin(2 * np.pi * hertz * SECOND) / 2


def corpus_of(folder, *waves):
    for number, wave in enumerate(waves):
        soundfile.write(folder / f"{number}.wav", wave, 16_000, subtype="FLOAT")
    names = list(map(str, range(len(waves))))
    paths = [str(folder / f"{name}.wav") for name in names]
    return pd.DataFrame({"id": names, "speaker": names, "audio": paths, "reference": "a b c"})


class Ear:
    settings = "keeps what it hears"

    def __init__(self):
        self.waves = []

    def transcribe(self, waves):
        self.waves += waves
        return [f"{wave.std():.6f}" for wave in waves]


def heard(corpus, condition, **options):
    ba.transcribe(ear := Ear(), corpus, condition=condition, **options)
    return ear.waves


def decibels(wave, other):
    return 10 * np.log10(np.mean(wave**2) / np.mean(other**2))


@pytest.mark.parametrize(("condition", "ratio"), [("noise:10", 10), ("babble:-2.5", -2.5)])
def test_noise_is_added_at_the_stated_ratio(tmp_path, condition, ratio):
    wave = heard(corpus_of(tmp_path, tone(200), tone(300) / 9), condition)[0]
    assert decibels(tone(200), wave - tone(200)) == approx(ratio, abs=0.001)


def test_babble_is_the_other_speakers_at_one_loudness(tmp_path):
    corpus = corpus_of(tmp_path, tone(200), tone(250), tone(300), tone(400) / 9)
    wave = heard(corpus.assign(speaker=list("aabc")), "babble:0")[0]
    spectrum = np.abs(np.fft.rfft(wave - tone(200))) / 8000
    assert spectrum[[200, 250, 300, 400]] == approx([0, 0, 0.5 / 2**0.5, 0.5 / 2**0.5], abs=1e-4)
    with pytest.raises(ba.InputError, match="other speakers"):
        heard(corpus.drop(columns="speaker"), "babble:0")


def test_the_telephone_keeps_only_its_band(tmp_path):
    waves = heard(corpus_of(tmp_path, tone(100), tone(1000), tone(5000)), "telephone")
    low, middle, high = (decibels(wave[8000:], tone(1000)) for wave in waves)
    assert max(low, high) < -50
    assert middle == approx(0, abs=0.11)


def test_a_click_in_a_room_falls_by_60_db_in_the_stated_time(tmp_path):
    (wave,) = heard(corpus_of(tmp_path, np.eye(1, 16_000)[0]), "reverb:0.8")
    assert decibels(wave[1:3201], wave[6401:9601]) == approx(30, abs=1)
    assert wave[0] ** 2 == approx(0.5, abs=0.001)


@pytest.mark.parametrize(
    "condition", ["noise:5", "babble:5", "reverb", lambda wave, random: wave * random.random()]
)
def test_a_condition_depends_on_the_seed_and_the_id_and_not_on_the_order(tmp_path, condition):
    corpus = corpus_of(tmp_path, tone(200), tone(200), tone(310))
    first = heard(corpus, condition)
    assert np.array_equal(first, heard(corpus[::-1], condition)[::-1])
    assert not np.array_equal(first[0], first[1])
    assert not np.array_equal(first, heard(corpus, condition, seed=1))


def test_one_store_keeps_conditions_apart_even_under_one_name(tmp_path):
    corpus = corpus_of(tmp_path, tone(200))
    conditions = [None, "noise:0", lambda wave: wave / 2, lambda wave: wave / 4]
    for clips_heard in (1, 0):
        for condition in conditions:
            assert len(heard(corpus, condition, store=tmp_path / "kept")) == clips_heard


@pytest.mark.parametrize("condition", ["noise", "noise:loud", "phone", 10, lambda wave: None])
def test_a_bad_condition_is_refused(tmp_path, condition):
    with pytest.raises(ba.InputError, match="A condition"):
        heard(corpus_of(tmp_path, tone(200)), condition)


class Echo:
    def __init__(self, word, **more):
        vars(self).update(more, word=word)

    def transcribe(self, waves):
        return [self.word] * len(waves)


def test_recognisers_without_settings_are_told_apart(tmp_path):
    corpus = corpus_of(tmp_path, tone(200))
    store = tmp_path / "kept"
    for word in ("loud", "quiet", "loud"):
        assert ba.transcribe(Echo(word), corpus, store=store).text[0] == word
    assert len(store.read_text().splitlines()) == 2
    for word in ("one", "two"):
        with pytest.warns(ba.InputWarning, match="settings"):
            said = ba.transcribe(Echo(word, lock=threading.Lock()), corpus, store=store)
        assert said.text[0] == word


def test_a_released_store_is_reused_and_another_revisions_transcript_is_not(tmp_path):
    corpus = corpus_of(tmp_path, tone(200))
    store = tmp_path / "kept"
    released = {
        "format": "biasaudit.transcript",
        "version": 1,
        "id": "0",
        "text": "old",
        "sound": hashlib.sha256(tone(200).astype("float32").tobytes()).hexdigest()[:32],
        "recognizer": hashlib.sha256(b'["Echo", {"a": 1}]').hexdigest()[:16],
    }
    store.write_text(json.dumps(released) + "\n")

    def said(word, revision):
        echo = Echo(word, settings={"a": 1}, revision=revision)
        return ba.transcribe(echo, corpus, store=store).text[0]

    assert said("new", "r1") == "old"
    store.unlink()
    assert [said("a", "r1"), said("b", "r2"), said("c", "r1")] == ["a", "b", "a"]


def test_an_utterance_is_measured(tmp_path):
    """A second each at 200 and 400 Hz, in five seconds, over noise with a power of 1e-6."""
    speech = np.concatenate([tone(0), tone(200), tone(0), tone(400), tone(0)])
    noise = np.random.default_rng(0).normal(0, 1e-3, len(speech))
    table = ba.measure_voices(corpus_of(tmp_path, speech + noise, tone(0)), per="utterance")
    row = table.iloc[0]
    assert (row.duration, row.rate, row.pauses) == approx((5, 1, 1 / 3))
    assert row.level == approx(10 * np.log10(0.05), abs=0.01)
    assert row.snr == approx(10 * np.log10(0.05 / 1e-6), abs=0.5)
    assert row.pitch_range == approx(12, abs=0.1)
    assert table.iloc[1].dropna().to_dict() == {"id": "1", "duration": 1}


def test_measures_are_resumed_and_follow_a_corrected_reference(tmp_path, monkeypatch):
    corpus = corpus_of(tmp_path, tone(200), tone(0))
    first = ba.measure_voices(corpus, per="utterance", store=tmp_path / "kept")
    monkeypatch.delattr(voices, "acoustics")
    again = ba.measure_voices(
        corpus.assign(reference="a"), per="utterance", store=tmp_path / "kept"
    )
    assert (first.pitch[0], first.rate[0]) == approx((200, 3), abs=0.1)
    pd.testing.assert_frame_equal(again, first.assign(rate=first.rate / 3))


def test_the_measured_ratio_follows_the_noise_added_to_real_speech(data):
    clips = ba.read_corpus(data / "speechocean762/test")[::83]
    added = np.linspace(-5, 25, len(clips)).round(1)
    waves = [heard(clips[i : i + 1], f"noise:{ratio}")[0] for i, ratio in enumerate(added)]
    assert stats.spearmanr(added, list(map(voices.signal_to_noise, waves))).statistic > 0.9


@pytest.fixture
def kaldi(write, tmp_path):
    files = {"text": "u a", "utt2spk": "u s", "spk2gender": "s f", "wav.scp": "u wav/0.wav"}
    for name, text in files.items():
        write(f"recipe/data/test/{name}", text)
    return tmp_path / "recipe/data/test"


@pytest.mark.parametrize("start", ["recipe/data/test", "recipe/data", "recipe", "elsewhere"])
def test_kaldis_relative_paths_are_found_from_any_directory(kaldi, tmp_path, start):
    (folder := tmp_path / start / "wav").mkdir(parents=True)
    (path,) = corpus_of(folder, tone(200)).audio
    root = tmp_path / start if start == "elsewhere" else None
    assert ba.read_corpus(kaldi, root=root).audio.tolist() == [path]


def test_a_tables_paths_start_at_the_root(write, tmp_path):
    corpus = ba.read_corpus(write("c.csv", "id,text,audio\nu,a,0.wav\n"), root=tmp_path / "wav")
    assert corpus.audio.tolist() == [str(tmp_path / "wav/0.wav")]


def test_every_file_that_was_read_has_a_checksum(kaldi):
    (folder := kaldi / "wav").mkdir()
    corpus_of(folder, tone(200))
    corpus = ba.read_corpus(kaldi)
    joined = ba.join_transcripts(corpus, ba.transcribe(Ear(), corpus))
    assert {entry["file"]: entry["sha256"] for entry in provenance.inputs_of(joined)} == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in kaldi.rglob("*")
        if path.is_file()
    }


def test_very_many_files_share_a_checksum_that_any_of_them_changes(write):
    paths = [write(f"{number}.txt", str(number)) for number in range(101)]
    (before,) = provenance.corpus_inputs(paths, "audio")
    paths[50].write_text("other")
    (after,) = provenance.corpus_inputs(paths, "audio")
    assert before["file"] == after["file"] == "101 audio files"
    assert before["sha256"] != after["sha256"]


def test_only_the_libraries_that_were_used_are_listed():
    with provenance.recording() as record:
        provenance.note_libraries("rapidfuzz")
    record.add(inputs=[{"file": "a model", "versions": {"torch": "1.0"}}])
    found = provenance.versions(record, text=False)
    assert set(found) == {"python", "biasaudit", "numpy", "scipy", "pandas", "rapidfuzz", "torch"}
    assert found["torch"] == "1.0"


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"locale": ["zh-CN", "zh-TW", "fr"]}, ["fr", "zh"]),
        ({"reference": ["il a été très étonné par la réponse"]}, ["fr"]),
        ({"reference": ["KATE LOVES CHINA"]}, ["en"]),
        ({"id": ["u"]}, ["en"]),
    ],
)
def test_a_corpuss_language(columns, expected):
    assert languages_of(pd.DataFrame(columns)) == expected
