"""Pretrained recognisers."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import pandas as pd

from biasaudit.adapters import loading, needs_extra
from biasaudit.adapters.audio import SHORTEST, resample
from biasaudit.errors import InputError, some
from biasaudit.io.decoding import PathLike
from biasaudit.io.provenance import checksum, joint_checksum, warn
from biasaudit.speech.languages import language_code, languages_of
from biasaudit.speech.recognition import SAMPLE_RATE, Wave

_WEIGHTS = {".safetensors", ".bin"}


@dataclass
class TransformersRecognizer:
    """A `Recognizer` for Whisper, wav2vec2 and the other models of transformers' speech pipeline.

    Decoding is greedy, and each utterance is decoded by itself, so that padding changes nothing.

    Parameters
    ----------
    model
        A name on huggingface.co, such as "openai/whisper-tiny", or a folder.
    language
        For a multilingual Whisper: a code, a locale such as "zh-CN", or a name. "corpus" takes it
        from the corpus's column locale or language, else from its references, and else is English.
        None lets Whisper guess for each utterance, which adds errors of its own.
    device
        By default a GPU if there is one.
    """

    model: str
    _: KW_ONLY
    language: str | None = "corpus"
    device: str | None = None

    @cached_property
    def _config(self) -> Any:
        with needs_extra("transformers"):
            import transformers
        with loading(self.model):
            return transformers.AutoConfig.from_pretrained(self.model)

    @cached_property
    def _pipeline(self) -> Any:
        with needs_extra("transformers"):
            import transformers

            from biasaudit.adapters.devices import best_device
        with loading(self.model):
            return transformers.pipeline(
                "automatic-speech-recognition", self.model, device=self.device or best_device()
            )

    @cached_property
    def _folder(self) -> Path:
        with needs_extra("transformers"):
            from transformers.utils import cached_file
        with loading(self.model):
            return Path(cached_file(self.model, "config.json")).parent

    @property
    def _language(self) -> str | None:
        return "en" if self.language == "corpus" else self.language and language_code(self.language)

    @property
    def _is_whisper(self) -> bool:
        return bool(self._config.model_type == "whisper")

    @cached_property
    def _decoding(self) -> dict[str, Any]:
        """For a model that generates. The pipeline would search with five beams."""
        network = self._pipeline.model
        if not network.can_generate():
            return {}
        decoding: dict[str, Any] = {"num_beams": 1, "do_sample": False}
        if self._language and getattr(network.generation_config, "is_multilingual", False):
            decoding |= {"language": self._language, "task": "transcribe"}
        return decoding

    @property
    def settings(self) -> dict[str, Any]:
        """What shapes the transcripts, so that stored ones can be reused."""
        settings: dict[str, Any] = {"model": _identity(self.model), "language": self._language}
        if self._config.is_encoder_decoder and not self._is_whisper:
            settings["num_beams"] = 1  # what was stored without this came from a beam search
        return settings

    @property
    def revision(self) -> str | None:
        """The model's commit on huggingface.co. A folder has none."""
        return None if Path(self.model).is_dir() else self._folder.name

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """What an audit records: the weights' checksum, the revision, and how they were decoded."""
        settings = {"revision": self.revision, "decoding": "greedy", **self._decoding}
        return {
            "file": Path(self.model).name if self.revision is None else self.model,
            "sha256": joint_checksum(p for p in self._folder.iterdir() if p.suffix in _WEIGHTS),
            "settings": {name: value for name, value in settings.items() if value is not None},
            "versions": {name: metadata.version(name) for name in ("torch", "transformers")},
        }

    def for_corpus(self, utterances: pd.DataFrame) -> Self:
        """Settle the language, where that is left to the corpus.

        Parameters
        ----------
        utterances
            The corpus that is about to be transcribed.

        Returns
        -------
        TransformersRecognizer
            This recogniser, or one like it for the corpus's language.
        """
        if self.language != "corpus" or (languages := languages_of(utterances)) == ["en"]:
            return self
        if not self._is_whisper:
            return self
        if len(languages) > 1 or "language" not in self._decoding:
            raise InputError(
                f"The corpus is in {some(languages)}, which {self.model} cannot be set to. Give a "
                "multilingual Whisper one language at a time, or choose language= (--language)."
            )
        warn(f'{self.model} was told that the speech is in "{languages[0]}", as the corpus is.')
        return replace(self, language=languages[0])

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
        options: dict[str, Any] = {"generate_kwargs": dict(self._decoding)}
        if self._is_whisper:
            options["return_timestamps"] = len(wave) > 30 * SAMPLE_RATE
        try:
            output = self._pipeline({"raw": wave, "sampling_rate": SAMPLE_RATE}, **options)
        except ValueError as error:  # such as a language that the model lacks
            raise InputError(f"{self.model} cannot transcribe this: {error}") from error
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
