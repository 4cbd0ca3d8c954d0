"""Pretrained recognisers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from biasaudit.adapters import needs_extra
from biasaudit.errors import InputError
from biasaudit.io.decoding import PathLike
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
        try:
            return transformers.pipeline(
                "automatic-speech-recognition", self.model, device=self.device or best_device()
            )
        except (OSError, ValueError) as error:
            raise InputError(f'The model "{self.model}" cannot be loaded: {error}') from None

    def transcribe(self, waves: Sequence[Wave]) -> list[str]:
        network, texts = self._pipeline.model, []
        for wave in waves:
            options: dict[str, Any] = {}
            if network.config.model_type == "whisper":
                options = {
                    "return_timestamps": len(wave) > 30 * SAMPLE_RATE,
                    "generate_kwargs": {"num_beams": 1},
                }
                if self.language and getattr(network.generation_config, "is_multilingual", False):
                    options["generate_kwargs"] |= {"language": self.language, "task": "transcribe"}
            heard = self._pipeline({"raw": wave, "sampling_rate": SAMPLE_RATE}, **options)
            texts.append(heard["text"].strip())
        return texts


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

    def transcribe(self, waves: Sequence[Wave]) -> list[str]:
        model = self._model
        if hasattr(model, "transcribe"):
            return list(model.transcribe(waves))
        import torch

        heard = (
            model.transcribe_batch(torch.from_numpy(w)[None], torch.ones(1))[0][0] for w in waves
        )
        return [text if isinstance(text, str) else " ".join(text) for text in heard]
