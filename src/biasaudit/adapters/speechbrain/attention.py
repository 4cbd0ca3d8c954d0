"""SpeechBrain's location-aware attention, with its largest sum made in place."""

import torch
from speechbrain.dataio.dataio import length_to_mask
from speechbrain.nnet.attention import LocationAwareAttention
from torch import Tensor


class InPlaceAttention(LocationAwareAttention):  # type: ignore[misc]
    """It has its parent's weights and results.

    At each step the parent allocates five tensors of hypotheses by frames by units, which takes
    half the time of a beam search. This allocates one.
    """

    precomputed_enc_h: Tensor | None

    def forward(self, encoded: Tensor, lengths: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        if self.precomputed_enc_h is None:
            self.precomputed_enc_h = self.mlp_enc(encoded)
            self.mask = length_to_mask(lengths, encoded.shape[1], device=encoded.device)
            self.prev_attn = self.mask / lengths[:, None]
        location = self.conv_loc(self.prev_attn[:, None]).mT.flatten(0, 1)
        hidden = self.precomputed_enc_h + (self.mlp_dec(state) + self.mlp_loc.bias)[:, None]
        hidden.view(len(location), -1).addmm_(location.to(hidden), self.mlp_loc.weight.T.to(hidden))
        energy = self.mlp_attn(hidden.tanh_()).squeeze(-1)
        weights = energy.masked_fill(self.mask == 0, -torch.inf).softmax(-1)
        self.prev_attn = weights.detach()
        context = (weights[:, None] @ encoded).squeeze(1)
        return self.mlp_out(context), weights
