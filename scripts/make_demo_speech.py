"""Write the demo's transcripts. This needs the `all` extra.

Usage: python scripts/make_demo_speech.py speechocean762 TEST_FOLDER [STORE]
       python scripts/make_demo_speech.py synthetic        (needs espeak-ng)

speechocean762.csv has three clips of every test speaker, drawn by the checksums of their ids, with
what wav2vec2 heard and the clips' acoustics. STORE keeps the transcripts, so that a run can resume.

For utterances.csv, espeak-ng reads sentences aloud and two recognisers listen. A voice's gender is
the one that espeak-ng's own voice list declares for it.
"""

import io
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import resample_poly
from transformers import pipeline

import biasaudit as ba
from biasaudit.runs.listening import few_of_each_speaker

OUT = Path(__file__).parents[1] / "src/biasaudit/data/demo"
CLIPS_PER_SPEAKER = 3
FIRST_ADULT_AGE = 16
RECOGNISERS = {"whisper-tiny": "openai/whisper-tiny", "wav2vec2": "facebook/wav2vec2-base-960h"}
SENTENCES_PER_VOICE = 12
VOICES = """Alicia Andrea Annie aunty belinda linda steph steph2 steph3 anika f1 f2 f3 f4 f5 grandma
adam Alex Andy benjamin david ed john Lee m1 m2 m3 m4 m5 m6 m7 grandpa""".split()
SENTENCES = """\
The ferry leaves the harbour as soon as the fog has lifted
Please put the clean plates back on the top shelf
We walked along the river until the path turned to mud
My neighbour keeps bees at the far end of the garden
The library will be closed for repairs all next week
Could you tell me which bus goes to the old market
A cold wind blew the papers off the kitchen table
They painted the front door a deep shade of green
The doctor asked whether the pain was worse at night
I left my umbrella on the train again this morning
Fresh bread tastes best with butter and a little salt
The children built a bridge out of sticks and string
Turn left at the church and follow the signs to the station
Our meeting has been moved to the room across the hall
The mountain road is often blocked by snow in winter
Remember to water the plants while we are away
The orchestra tuned their instruments before the lights went down
Someone has parked a large van in front of the gate
It takes about an hour to cook the beans properly
The farmer counted the sheep as they came through the fence
Send me a message when you have reached the hotel
The museum has a fine collection of maps and clocks
Heavy rain is expected along the coast by evening
We should have bought the tickets before they sold out
The cat slept all afternoon in a patch of sunlight
Nobody noticed that the clock in the tower had stopped
This jacket is too warm for such a pleasant day
The students wrote their answers on the back of the page
A small boat drifted slowly toward the island
Please speak a little louder because the line is very bad""".splitlines()


def declared_genders() -> dict[str, str]:
    listing = subprocess.run(
        ["espeak-ng", "--voices=variant"], capture_output=True, text=True, check=True
    ).stdout
    rows = [line.split() for line in listing.splitlines()[1:]]
    return {row[4].removeprefix("!v/"): {"F": "female", "M": "male"}[row[2][-1]] for row in rows}


def speak(voice: str, sentence: str) -> np.ndarray:
    command = ["espeak-ng", "-v", f"en-us+{voice}", "-s", "150", "--stdout", sentence]
    wave = subprocess.run(command, capture_output=True, check=True).stdout
    audio, rate = soundfile.read(io.BytesIO(wave), dtype="float32")
    return resample_poly(audio, 16_000, rate)


def synthetic() -> None:
    gender = declared_genders()
    rng = random.Random(0)
    clips = [
        {
            "id": f"{voice}-{n:02}",
            "speaker": voice,
            "gender": gender[voice],
            "reference": SENTENCES[n],
        }
        for voice in VOICES
        for n in sorted(rng.sample(range(len(SENTENCES)), SENTENCES_PER_VOICE))
    ]
    rows = []
    for system, model in RECOGNISERS.items():
        recognise = pipeline("automatic-speech-recognition", model=model)
        english = {"generate_kwargs": {"language": "en", "max_new_tokens": 40, "num_beams": 1}}
        for clip in clips:
            audio = speak(clip["speaker"], clip["reference"])
            heard = recognise(audio, **(english if "whisper" in model else {}))
            rows.append({"system": system, **clip, "hypothesis": heard["text"].strip()})
    pd.DataFrame(rows).to_csv(OUT / "utterances.csv", index=False)


def speechocean762(folder: str, store: str | None = None) -> None:
    clips = few_of_each_speaker(ba.read_corpus(folder), CLIPS_PER_SPEAKER).sort_index()
    heard = ba.transcribe(ba.TransformersRecognizer(RECOGNISERS["wav2vec2"]), clips, store=store)
    table = clips.assign(
        age_group=np.where(clips.age < FIRST_ADULT_AGE, "child", "adult"),
        hypothesis=heard.text.to_numpy(),
    )
    acoustics = ba.measure_voices(clips, per="utterance")[
        ["id", "duration", "pitch", "rate", "snr"]
    ]
    table = table[["id", "speaker", "gender", "age_group", "reference", "hypothesis"]]
    table.merge(acoustics.round(2)).to_csv(OUT / "speechocean762.csv", index=False)


if __name__ == "__main__":
    {"synthetic": synthetic, "speechocean762": speechocean762}[sys.argv[1]](*sys.argv[2:])
