"""The PCFG's hyper-parameters: Kim, Dyer and Rush's, with sizes reduced for small vocabularies."""

from pydantic import Field

from bbench import Options


class PcfgOptions(Options):
    nonterminals: int = Field(default=10, ge=1, le=100, description="symbols over two words or more")
    preterminals: int = Field(default=20, ge=1, le=200, description="symbols over one word")
    latent_dim: int = Field(default=16, ge=0, le=512, description="size of z; 0 gives the neural PCFG")
    hidden_dim: int = Field(default=50, ge=1, le=1024, description="size of every embedding and state")
    lr: float = Field(default=0.001, ge=0, description="Adam's learning rate")
    beta1: float = Field(default=0.75, ge=0, lt=1, description="Adam's decay of the mean gradient")
    clip: float = Field(default=3.0, gt=0, description="largest gradient norm")
    batch_size: int = Field(default=16, ge=1, le=4096, description="sentences in a batch")
    max_length: int = Field(default=40, ge=2, description="longer training sentences are dropped")
