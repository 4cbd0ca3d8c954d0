"""Pretrained recognisers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from biasaudit.adapters import loading, needs_extra
from biasaudit.adapters.audio import SHORTEST, resample
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import checksum
from biasaudit.speech.recognition import SAMPLE_RATE, Wave


@dataclass
class TransformersRecognizer:
    """A `Recognizer` for Whisper, wav2vec2 and the other models of transformers' speech pipeline.

    Decoding is greedy, and each utterance is decoded by itself, so that padding changes nothing.

    Parameters
    ----------
    model
        A name on huggingface.co, such as "openai/whisper-tiny", or a folder.
    language
        For a multilingual Whisper. None lets it guess, which adds errors of its own.
    device
        By default a GPU if there is one.
    """

    model: str
    _: KW_ONLY
    language: str | None = "en"
    device: str | None = None

    @cached_property
    def _pipeline(self) -> Any:
        with needs_extra("transformers"):
            import transformers

            from biasaudit.adapters.devices import best_device
        with loading(self.model):
            return transformers.pipeline(
                "automatic-speech-recognition", self.model, device=self.device or best_device()
            )

    @property
    def settings(self) -> dict[str, Any]:
        """What shapes the transcripts, so that stored ones can be reused."""
        return {"model": _identity(self.model), "language": self.language}

    def transcribe(self, waves: Sequence[Wave]) -> list[str]:
        """Turn speech into text.

        Parameters
        ----------
        waves
            The recordings, each as one channel of floats at 16 kHz.

        Returns
        -------
        list[str]
            One transcript for each wave. That of a clip under 0.1 seconds is empty.
        """
        return [self._transcribe(wave) if len(wave) >= SHORTEST else "" for wave in waves]

    def _transcribe(self, wave: Wave) -> str:
        network = self._pipeline.model
        options: dict[str, Any] = {}
        if network.config.model_type == "whisper":
            options = {
                "return_timestamps": len(wave) > 30 * SAMPLE_RATE,
                "generate_kwargs": {"num_beams": 1},
            }
            if self.language and getattr(network.generation_config, "is_multilingual", False):
                options["generate_kwargs"] |= {"language": self.language, "task": "transcribe"}
        output = self._pipeline({"raw": wave, "sampling_rate": SAMPLE_RATE}, **options)
        return str(output["text"]).strip()


@dataclass
class SpeechBrainRecognizer:
    """A `Recognizer` for a SpeechBrain checkpoint. Loading one can run code: it must be trusted.

    Parameters
    ----------
    source
        The folder of a run of `SpeechBrainTrainer`; or a pretrained model with a hyperparams.yaml,
        as a folder or a name on huggingface.co.
    ctc_only
        Whether a pretrained model has no attention decoder, so that it loads as EncoderASR.
    device
        By default a GPU if there is one.
    """

    source: PathLike
    _: KW_ONLY
    ctc_only: bool = False
    device: str | None = None

    @cached_property
    def _model(self) -> Any:
        with needs_extra("speechbrain"):
            from speechbrain.inference import ASR

            from biasaudit.adapters.devices import best_device
            from biasaudit.adapters.speechbrain import training
        device = self.device or best_device()
        if (Path(self.source) / training.MODEL_FILE).is_file():
            return training.load(Path(self.source), device)
        kind = ASR.EncoderASR if self.ctc_only else ASR.EncoderDecoderASR
        return kind.from_hparams(str(self.source), run_opts={"device": device})

    @property
    def settings(self) -> dict[str, Any]:
        """What shapes the transcripts, so that stored ones can be reused."""
        return {"source": _identity(self.source), "ctc_only": self.ctc_only}

    def transcribe(self, waves: Sequence[Wave]) -> list[str]:
        """Turn speech into text.

        Parameters
        ----------
        waves
            The recordings, each as one channel of floats at 16 kHz.

        Returns
        -------
        list[str]
            One transcript for each wave. That of a clip under 0.1 seconds is empty.
        """
        return [self._transcribe(wave) if len(wave) >= SHORTEST else "" for wave in waves]

    def _transcribe(self, wave: Wave) -> str:
        model = self._model
        if hasattr(model, "transcribe"):
            return str(model.transcribe([wave])[0])
        import torch

        rate = getattr(model.hparams, "sample_rate", model.audio_normalizer.sample_rate)
        batch = torch.from_numpy(resample(wave, SAMPLE_RATE, rate))[None]
        text = model.transcribe_batch(batch, torch.ones(1))[0][0]
        return text if isinstance(text, str) else " ".join(text)


def _identity(model: PathLike) -> str | list[str]:
    """A model's name; or, as a folder can be trained again, the checksums of its files."""
    if not Path(model).is_dir():
        return str(model)
    return [checksum(path) for path in sorted(Path(model).iterdir()) if path.is_file()]
