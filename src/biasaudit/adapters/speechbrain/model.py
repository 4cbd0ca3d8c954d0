"""The recogniser, put together from SpeechBrain's parts."""

import warnings
from collections.abc import Sequence
from typing import Any

import speechbrain as sb
import torch
from speechbrain.decoders import ctc, scorer, seq2seq
from speechbrain.lobes.features import Fbank
from speechbrain.lobes.models.CRDNN import CRDNN
from speechbrain.lobes.models.RNNLM import RNNLM
from speechbrain.nnet import RNN, losses
from torch import Tensor, nn

from biasaudit.adapters.speechbrain.attention import InPlaceAttention
from biasaudit.adapters.speechbrain.settings import Settings
from biasaudit.speech.recognition import Wave

BLANK, START, END, UNKNOWN = range(4)
_SHORTEST = 4_000  # samples: the front end needs a few frames
_LOCATION_CHANNELS, _LOCATION_FRAMES = 10, 100  # of the filter over the last step's attention


def padded(rows: Sequence[Tensor], device: Any) -> tuple[Tensor, Tensor]:
    """A batch, and its rows' lengths as shares of the longest, as SpeechBrain has them."""
    lengths = torch.tensor([len(row) for row in rows], device=device)
    batch = nn.utils.rnn.pad_sequence(list(rows), batch_first=True)
    return batch.to(device), lengths / lengths.max()


class Features:
    """Log mel energies, standardised within the utterance, so that no statistic is stored."""

    def __init__(self, mel_bands: int) -> None:
        self._fbank = Fbank(n_mels=mel_bands)

    def __call__(self, wave: Wave) -> Tensor:
        samples = nn.functional.pad(torch.from_numpy(wave), (0, max(_SHORTEST - len(wave), 0)))
        bands: Tensor = self._fbank(samples[None])[0]
        return (bands - bands.mean(0)) / (bands.std(0) + 1e-5)


class _ConvEncoder(nn.Module):
    def __init__(self, s: Settings) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, stride in ((s.mel_bands, 2), (s.channels, 2), (s.channels, 1)):
            convolution = nn.Conv1d(inputs, s.channels, 5, stride, padding=2)
            layers += [convolution, nn.BatchNorm1d(s.channels), nn.ReLU(), nn.Dropout(s.dropout)]
        self.convolutions = nn.Sequential(*layers)
        self.rnn = RNN.LSTM(
            s.units, input_size=s.channels, num_layers=s.encoder_layers, bidirectional=True
        )
        self.out = nn.Sequential(nn.Dropout(s.dropout), nn.Linear(2 * s.units, s.units))

    def forward(self, features: Tensor) -> Any:
        return self.out(self.rnn(self.convolutions(features.mT).mT)[0])


def _vgg_encoder(s: Settings) -> Any:
    return CRDNN(
        input_shape=[None, None, s.mel_bands],
        dropout=s.dropout,
        cnn_channels=[s.channels, 2 * s.channels],
        using_2d_pooling=True,
        rnn_class=RNN.LSTM,
        rnn_layers=s.encoder_layers,
        rnn_neurons=s.units,
        rnn_re_init=True,
        dnn_blocks=1,
        dnn_neurons=s.units,
    )


def _decoder(s: Settings) -> Any:
    decoder = RNN.AttentionalRNNDecoder(
        "lstm",
        "location",
        hidden_size=s.units,
        attn_dim=s.units,
        num_layers=s.decoder_layers,
        enc_dim=s.units,
        input_size=s.units,
        channels=_LOCATION_CHANNELS,
        kernel_size=_LOCATION_FRAMES,
        dropout=s.dropout,
    )
    decoder.attn = InPlaceAttention(
        s.units, s.units, s.units, s.units, _LOCATION_CHANNELS, _LOCATION_FRAMES
    )
    return decoder


def _language_model(s: Settings, size: int) -> Any:
    with warnings.catch_warnings():
        # One layer has no dropout within it, but RNNLM also applies it before and after.
        warnings.filterwarnings("ignore", "dropout option adds dropout")
        return RNNLM(
            size,
            dropout=s.dropout,
            rnn_layers=s.lm_layers,
            rnn_neurons=s.units,
            dnn_neurons=s.units,
            return_hidden=True,
        )


class Model(nn.Module):
    """An encoder with a CTC head; and, if the settings say so, a decoder and a language model."""

    def __init__(self, settings: Settings, tokenizer: Any) -> None:
        super().__init__()
        self.settings = settings
        self.tokenizer = tokenizer
        s = settings
        size = tokenizer.vocab_size()
        self.features = Features(s.mel_bands)
        self.encoder = _vgg_encoder(s) if s.front_end == "vgg" else _ConvEncoder(s)
        self.ctc = nn.Linear(s.units, size)
        if s.decoder_layers:
            self.embedding = sb.nnet.embedding.Embedding(size, s.units)
            self.decoder = _decoder(s)
            self.out = sb.nnet.linear.Linear(size, input_size=s.units)
        if s.lm_layers:
            self.lm = _language_model(s, size)

    @property
    def device(self) -> Any:
        return self.ctc.weight.device

    def loss(
        self, features: Sequence[Tensor], tokens: list[list[int]], lm_tokens: list[list[int]]
    ) -> Any:
        """The joint CTC and attention loss. The language model learns beside it, apart."""
        batch, lengths = padded(features, self.device)
        encoded = self.encoder(batch)
        targets, target_lengths = padded([torch.tensor([*t, END]) for t in tokens], self.device)
        counts = torch.tensor([len(t) for t in tokens], device=self.device)
        odds = self.ctc(encoded).float().log_softmax(-1)
        # A GPU's gradient of this loss differs from run to run.
        place = "cpu" if self.settings.repeatable else self.device
        given = (odds, targets, lengths, counts / targets.shape[1])
        loss = losses.ctc_loss(*(part.to(place) for part in given), BLANK).to(self.device)
        if self.settings.decoder_layers:
            states, _ = self.decoder(self.embedding(_shifted(targets)), encoded, lengths)
            attention = losses.nll_loss(
                self.out(states).log_softmax(-1), targets, target_lengths, 0.1
            )
            loss = torch.lerp(attention.float(), loss, self.settings.loss_ctc_weight)
        if self.settings.lm_layers:
            targets, target_lengths = padded(
                [torch.tensor([*t, END]) for t in lm_tokens], self.device
            )
            loss = loss + losses.nll_loss(
                self.lm(_shifted(targets))[0].log_softmax(-1), targets, target_lengths
            )
        return loss

    @torch.no_grad()
    def transcribe(self, waves: Sequence[Wave]) -> list[str]:
        """Each wave is encoded alone, so that no padding reaches it. They are searched together."""
        self.eval()
        alone = [self.encoder(self.features(wave)[None].to(self.device))[0] for wave in waves]
        encoded, lengths = padded(alone, self.device)
        if self.settings.decoder_layers:
            hypotheses = self.searcher()(encoded, lengths)[0]
        else:
            hypotheses = ctc.ctc_greedy_decode(self.ctc(encoded), lengths, BLANK)
        return [
            self.tokenizer.decode([token for token in map(int, tokens) if token > UNKNOWN])
            for tokens in hypotheses
        ]

    def searcher(self) -> Any:
        """Beam search over the decoder, with the CTC head and the language model as scorers."""
        s = self.settings
        weights = {"ctc": s.ctc_weight}
        of_all = list[Any]()
        of_candidates = list[Any]()
        few = s.ctc_on_candidates and self.tokenizer.vocab_size() > 2 * s.beam
        (of_candidates if few else of_all).append(scorer.CTCScorer(self.ctc, BLANK, END))
        if s.lm_layers:
            weights["rnnlm"] = s.lm_weight
            of_all.append(scorer.RNNLMScorer(self.lm))
        return seq2seq.S2SRNNBeamSearcher(
            self.embedding,
            self.decoder,
            self.out,
            bos_index=START,
            eos_index=END,
            min_decode_ratio=0,
            max_decode_ratio=1,
            beam_size=min(s.beam, self.tokenizer.vocab_size()),
            using_eos_threshold=False,
            scorer=scorer.ScorerBuilder(weights, of_all, of_candidates, scorer_beam_scale=1.5),
        )


def _shifted(targets: Tensor) -> Tensor:
    """What a decoder has seen when it predicts each target."""
    return nn.functional.pad(targets[:, :-1], (1, 0), value=START)
