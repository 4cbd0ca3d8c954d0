"""The settings of a model and its training, and the two presets."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are Garnerin et al.'s model, and the usual values where they give none.

    `SpeechBrainTrainer` describes each. Those in `SINCE_RELEASE` default to what release 0.1 did,
    so that its runs stay the same runs.
    """

    front_end: str = "vgg"
    mel_bands: int = 80
    channels: int = 64
    encoder_layers: int = 5
    decoder_layers: int = 2
    lm_layers: int = 1
    units: int = 1024
    vocabulary: int = 5000
    dropout: float = 0.15
    loss_ctc_weight: float = 0.5
    lm_text: str | None = None

    epochs: int = 20
    min_steps: int = 0
    batch_size: int = 16
    learning_rate: float = 5e-4
    augment: bool = True
    checkpoint_seconds: float = 600
    batch_by_duration: bool = False
    validation: float = 0
    precision: str = "fp32"
    repeatable: bool = True
    loaders: int | None = None

    beam: int = 20
    ctc_weight: float = 0.5
    lm_weight: float = 0.7
    ctc_on_candidates: bool = False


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
