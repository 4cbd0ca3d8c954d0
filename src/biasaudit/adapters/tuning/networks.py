"""The two kinds of network: how each spells, which layers it trains, and its loss."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import safetensors.torch
import torch
import transformers
from torch import Tensor, nn

from biasaudit.adapters.audio import SHORTEST
from biasaudit.adapters.devices import best_dtype
from biasaudit.adapters.pretrained import TransformersRecognizer, _identity
from biasaudit.adapters.tuning.settings import Settings
from biasaudit.errors import InputError
from biasaudit.io.writing import staged
from biasaudit.speech.languages import language_code
from biasaudit.speech.normalizers import basic
from biasaudit.speech.recognition import SAMPLE_RATE, Wave

# A layer of these needs nothing but the output of the one below. WavLM's, for one, need more.
_SEPARABLE = {"wav2vec2", "hubert", "data2vec-audio", "unispeech", "unispeech-sat"}
_CHECKSUM = 32  # bytes at the start of a kept file
_IGNORED = -100  # the target of padding


@dataclass
class Network:
    """A model that trains its top `layers`, or with 0 all. `store` keeps the others' output."""

    model: Any
    processor: Any
    layers: int
    store: Path
    mixed: bool  # whether it computes in bfloat16

    longest: ClassVar[float] = torch.inf  # seconds

    def precision(self) -> torch.autocast:
        return torch.autocast(self.model.device.type, torch.bfloat16, self.mixed)

    def train_only(self, stack: nn.ModuleList, *above: nn.Module) -> None:
        if self.layers > len(stack):
            raise InputError(f"layers must be at most the model's {len(stack)}.")
        if self.layers:
            self.model.requires_grad_(False)
            nn.ModuleList([*stack[-self.layers :], *above]).requires_grad_(True)

    def inputs(self, waves: Sequence[Wave], padding: str = "longest") -> Any:
        return self.processor.feature_extractor(
            list(waves), sampling_rate=SAMPLE_RATE, padding=padding, return_tensors="pt"
        ).to(self.model.device)

    def kept(self, wave: Wave, frozen: Callable[[Wave], Tensor]) -> Tensor:
        """What the frozen layers make of a wave. It is computed once, and again if damaged."""
        path = self.store / hashlib.sha256(wave.tobytes()).hexdigest()[:32]
        stored = path.read_bytes() if path.exists() else b""
        content = stored[_CHECKSUM:]
        if stored[:_CHECKSUM] != _checksum(path, content):
            content = safetensors.torch.save({"states": self._frozen(wave, frozen)})
            with staged(self.store) as scratch:
                (scratch / path.name).write_bytes(_checksum(path, content) + content)
        return safetensors.torch.load(content)["states"].to(self.model.device)

    def _frozen(self, wave: Wave, frozen: Callable[[Wave], Tensor]) -> Tensor:
        training = self.model.training
        self.model.eval()
        # These layers draw random numbers even so, and a run must not depend on what is kept.
        with torch.no_grad(), torch.random.fork_rng([]):
            states = frozen(wave)
        self.model.train(training)
        return states


def _checksum(path: Path, content: bytes) -> bytes:
    """Of the name too, so that two files that changed places are noticed."""
    return hashlib.sha256(path.name.encode() + content).digest()


@dataclass
class CTC(Network):
    """wav2vec2 and its kin."""

    def __post_init__(self) -> None:
        model = self.model
        self.encoder = model.base_model.encoder
        adapted = getattr(model.config, "add_adapter", False)
        self.separable = self.layers > 0 and model.config.model_type in _SEPARABLE and not adapted
        tokenizer = self.processor.tokenizer
        self.letters = set("".join(set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens)))
        getattr(model, "freeze_feature_encoder", lambda: None)()
        self.train_only(self.encoder.layers, model.lm_head)

    def spell(self, text: str) -> list[int] | None:
        """In the vocabulary's case, without punctuation or unknown accents. None if it cannot."""
        tokenizer = self.processor.tokenizer
        text = basic(text) if any(map(str.islower, self.letters)) else basic(text).upper()
        text = "".join(c if c in self.letters else _unaccented(c) for c in text)
        tokens: list[int] = tokenizer(" ".join(text.split())).input_ids
        return None if tokenizer.unk_token_id in tokens else tokens

    def losses(self, waves: Sequence[Wave], tokens: Sequence[list[int]]) -> Tensor:
        """Each utterance's loss for each of its tokens."""
        lengths = torch.tensor(list(map(len, tokens)))
        logits, frames = self._logits(waves)
        # A GPU's gradient of this loss differs from run to run.
        odds = logits.float().log_softmax(-1).transpose(0, 1).cpu()
        targets = torch.tensor([token for row in tokens for token in row], dtype=torch.long)
        blank = self.model.config.pad_token_id
        losses = nn.functional.ctc_loss(odds, targets, frames, lengths, blank, "none", True)
        return losses / lengths.clamp(min=1)

    def transcribe(self, waves: Sequence[Wave]) -> list[str]:
        """As `TransformersRecognizer` does, but from the kept output of the frozen layers."""
        self.model.eval()
        with torch.no_grad(), self.precision():
            return [self._greedy(wave) if len(wave) >= SHORTEST else "" for wave in waves]

    def _greedy(self, wave: Wave) -> str:
        logits, _ = self._logits([wave])
        return str(self.processor.tokenizer.decode(logits[0].argmax(-1))).strip()

    def _logits(self, waves: Sequence[Wave]) -> tuple[Tensor, Tensor]:
        """A padded batch, and how many of each row's frames are real."""
        if not self.separable:
            logits = self.model(**self.inputs(waves)).logits
            samples = torch.tensor(list(map(len, waves)))
            return logits, (samples * logits.shape[1] / samples.max()).round().long()
        rows = [self.kept(wave, self._lower) for wave in waves]
        frames = torch.tensor(list(map(len, rows)))
        states = nn.utils.rnn.pad_sequence(rows, batch_first=True)
        padding = torch.arange(states.shape[1]) >= frames[:, None, None, None]
        mask = torch.where(padding, -torch.inf, 0).to(states)
        for layer in self.encoder.layers[-self.layers :]:
            output = layer(states, attention_mask=mask)
            states = output[0] if isinstance(output, tuple) else output
        if getattr(self.model.config, "do_stable_layer_norm", False):
            states = self.encoder.layer_norm(states)
        return self.model.lm_head(self.model.dropout(states)), frames

    def _lower(self, wave: Wave) -> Tensor:
        """The input of the lowest layer that is trained."""
        stack = self.encoder.layers
        norm = self.encoder.layer_norm
        self.encoder.layers = stack[: -self.layers]
        if getattr(self.model.config, "do_stable_layer_norm", False):
            self.encoder.layer_norm = nn.Identity()  # it comes after the top layer
        states: Tensor = self.model.base_model(**self.inputs([wave])).last_hidden_state[0]
        self.encoder.layers = stack
        self.encoder.layer_norm = norm
        return states


@dataclass
class Whisper(Network):
    longest = 30

    def __post_init__(self) -> None:
        decoder = self.model.model.decoder
        self.train_only(decoder.layers, decoder.layer_norm)

    def spell(self, text: str) -> list[int] | None:
        """Whisper writes sentences, so a reference that is all in one case is made one."""
        text = " ".join(text.split())
        if text.isupper() or text.islower():
            text = text.capitalize() + "." * text[-1].isalnum()
            if self.processor.tokenizer.language in (None, "en"):
                text = re.sub(r"\bi\b", "I", text)
        tokens: list[int] = self.processor.tokenizer(f" {text}".rstrip()).input_ids
        return tokens if len(tokens) <= self.model.config.max_target_positions else None

    def losses(self, waves: Sequence[Wave], tokens: Sequence[list[int]]) -> Tensor:
        """Each utterance's loss for each of its tokens."""
        if self.layers:
            states = torch.cat([self.kept(wave, self._encode) for wave in waves])
        else:
            states = self._encode(*waves)
        rows = list(map(torch.tensor, tokens))
        padded = nn.utils.rnn.pad_sequence(rows, True, _IGNORED).to(states.device)
        seen = padded[:, :-1].clamp(min=0)
        logits = self.model(encoder_outputs=(states,), decoder_input_ids=seen).logits
        targets = padded[:, 1:]
        # Decoding is given the language and the task, so they are not learnt.
        given = len(self.processor.tokenizer.prefix_tokens) - 1
        losses = nn.functional.cross_entropy(logits.float().mT, targets, reduction="none")
        return (losses[:, given:].sum(1) / (targets[:, given:] != _IGNORED).sum(1)).cpu()

    def _encode(self, *waves: Wave) -> Any:
        features = self.inputs(waves, "max_length").input_features
        return self.model.model.encoder(features).last_hidden_state


def load(settings: Settings, source: str, cache: Path, device: str) -> CTC | Whisper:
    """The network that the settings describe, with the weights that `source` has."""
    whisper = transformers.AutoConfig.from_pretrained(source).model_type == "whisper"
    kind = transformers.AutoModelForSpeechSeq2Seq if whisper else transformers.AutoModelForCTC
    model, found = kind.from_pretrained(source, dtype=torch.float32, output_loading_info=True)
    if any(name.endswith("masked_spec_embed") for name in found["missing_keys"]):
        nn.init.zeros_(model.base_model.masked_spec_embed)  # it would be left as the memory was
    processor = transformers.AutoProcessor.from_pretrained(source)
    if whisper and getattr(model.generation_config, "is_multilingual", False):
        processor.tokenizer.set_prefix_tokens(language_code(settings.language), "transcribe")
    mixed = settings.precision == "bf16" and best_dtype(device) == "bfloat16"
    revision = TransformersRecognizer(settings.model).revision
    frozen = repr([_identity(settings.model), revision, settings.layers, mixed])
    store = cache / hashlib.sha256(frozen.encode()).hexdigest()[:16]
    parts = (model.to(device), processor, settings.layers or 0, store, mixed)
    return Whisper(*parts) if whisper else CTC(*parts)


def _unaccented(letter: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", letter) if not unicodedata.combining(c))
