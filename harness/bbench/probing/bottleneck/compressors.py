"""The encoders p(t | x) from a word's vector to its tag, and the baselines that stand in their place.

Calling one gives a code: the parameters of each word's distribution over tags.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from bbench.probing.bottleneck.settings import BottleneckSettings
from bbench.probing.tensors import Dense

HIDDEN = 256


def _two_tanh_layers(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        Dense(inputs, HIDDEN), nn.Tanh(), Dense(HIDDEN, HIDDEN), nn.Tanh(), Dense(HIDDEN, outputs)
    )


class Compressor(nn.Module):
    """As it stands, a deterministic one: the code is the tag."""

    def __init__(self, size: int, encoder: nn.Module) -> None:
        super().__init__()
        self.size, self.encoder = size, encoder

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder(x)

    def tags(self, code: Tensor) -> Tensor:
        """[..., size]: the likeliest tags."""
        return code

    def samples(self, code: Tensor, count: int, temperature: float = 0) -> Tensor:
        """[sample, ..., size]. They are exact at temperature 0."""
        return code[None]


class Stochastic(Compressor):
    """It learns a marginal r(t) and, given context-free vectors x̂, a second encoder s(t | x̂)."""

    def __init__(self, inputs: int, type_inputs: int | None, size: int, parameters: int) -> None:
        super().__init__(size, _two_tanh_layers(inputs, parameters))
        self.marginal = nn.Parameter(torch.zeros(parameters))
        self.by_type = _two_tanh_layers(type_inputs, parameters) if type_inputs else nn.Identity()

    @staticmethod
    def divergence(code: Tensor, other: Tensor) -> Tensor:
        """[...]: KL(code ‖ other) in nats."""
        raise NotImplementedError


class Continuous(Stochastic):
    """A code is a Gaussian's mean, and then the log of its diagonal variance."""

    def __init__(self, inputs: int, type_inputs: int | None, size: int) -> None:
        super().__init__(inputs, type_inputs, size, 2 * size)

    def tags(self, code: Tensor) -> Tensor:
        return code[..., : self.size]

    def samples(self, code: Tensor, count: int, temperature: float = 0) -> Tensor:
        mean, log_variance = code.chunk(2, dim=-1)
        return torch.addcmul(
            mean, (log_variance / 2).exp(), torch.randn(count, *mean.shape, device=code.device)
        )

    @staticmethod
    def divergence(code: Tensor, other: Tensor) -> Tensor:
        (mean, log_variance), (other_mean, other_log_variance) = code.chunk(2, -1), other.chunk(2, -1)
        log_ratio = log_variance - other_log_variance
        distance = (mean - other_mean).square() * (-other_log_variance).exp()
        return (log_ratio.expm1() - log_ratio + distance).sum(-1) / 2


class Discrete(Stochastic):
    """A code is logits. A tag is a one-hot vector, scaled to the mean square of 1 that other inputs have."""

    def __init__(self, inputs: int, type_inputs: int | None, size: int) -> None:
        super().__init__(inputs, type_inputs, size, size)

    def tags(self, code: Tensor) -> Tensor:
        return one_hot(code.argmax(-1), self.size).to(code.dtype) * self.size**0.5

    def samples(self, code: Tensor, count: int, temperature: float = 0) -> Tensor:
        uniform = torch.rand(count, *code.shape, device=code.device).clamp_(min=1e-20)
        perturbed = code - uniform.log_().neg_().log_()  # by Gumbel noise
        return (perturbed / temperature).softmax(-1) * self.size**0.5 if temperature else self.tags(perturbed)

    @staticmethod
    def divergence(code: Tensor, other: Tensor) -> Tensor:
        log_p = code.log_softmax(-1)
        return (log_p.exp() * (log_p - other.log_softmax(-1))).sum(-1)


class Projection(nn.Module):
    """Onto the leading principal components."""

    components: Tensor

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.register_buffer("components", torch.zeros(inputs, size))

    def fit(self, scatter: Tensor) -> None:
        """From the sum of the centred vectors' outer products."""
        self.components.copy_(torch.linalg.eigh(scatter.double())[1].flip(1)[:, : self.components.shape[1]])

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.components


def build(own: BottleneckSettings, inputs: int, type_inputs: int | None) -> Compressor:
    size = own.size or inputs
    if own.method in ("continuous", "discrete"):
        return (Continuous if own.method == "continuous" else Discrete)(inputs, type_inputs, size)
    if own.method == "mlp":
        return Compressor(size, _two_tanh_layers(inputs, size))
    if own.method == "pca":
        return Compressor(min(size, inputs), Projection(inputs, min(size, inputs)))
    return Compressor(inputs, nn.Identity())
