"""The settings of a model and its training, and the two presets."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are Garnerin et al.'s model, and the usual values where they give none.

    Those in `SINCE_RELEASE` default to what release 0.1 did, so that its runs stay the same runs.
    """

    front_end: str = "vgg"  # or "conv1d", which is much faster on a CPU
    mel_bands: int = 80
    channels: int = 64
    encoder_layers: int = 5
    decoder_layers: int = 2  # 0 for CTC alone
    lm_layers: int = 1  # 0 for no language model
    units: int = 1024
    vocabulary: int = 5000  # BPE units at most
    dropout: float = 0.15
    loss_ctc_weight: float = 0.5
    lm_text: str | None = None  # a file with a sentence on each line; by default the transcripts

    epochs: int = 20
    min_steps: int = 0  # a small training set is passed over more often
    batch_size: int = 16
    learning_rate: float = 5e-4
    augment: bool = True
    checkpoint_seconds: float = 600
    batch_by_duration: bool = False  # otherwise by the length of the transcript
    validation: float = 0  # the share of the utterances that choose the best checkpoint
    precision: str = "fp32"  # or "bf16" or "fp16", which are mixed
    repeatable: bool = True  # on a GPU: deterministic kernels, and the CTC loss on the CPU
    loaders: int | None = None  # processes; by default some, unless the corpus fits in memory

    beam: int = 20
    ctc_weight: float = 0.5
    lm_weight: float = 0.7
    ctc_on_candidates: bool = False  # score only the beam's candidates, and not every unit


SINCE_RELEASE = ("batch_by_duration", "validation", "precision", "repeatable", "ctc_on_candidates")


PRESETS = {
    "paper": Settings(
        batch_by_duration=True, validation=0.01, repeatable=False, ctc_on_candidates=True
    ),
    "small": Settings(
        front_end="conv1d",
        mel_bands=40,
        channels=128,
        encoder_layers=1,
        decoder_layers=0,
        lm_layers=0,
        units=128,
        vocabulary=300,
        epochs=40,
        min_steps=2000,
        batch_size=8,
        learning_rate=3e-3,
        checkpoint_seconds=20,
    ),
}
