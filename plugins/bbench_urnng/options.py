"""URNNG's hyper-parameters. The defaults are Ishii and Miyao's."""

from typing import Literal, Self

from pydantic import Field, model_validator

from bbench import Options

POSITIONS = 250


class UrnngOptions(Options):
    w_dim: int = Field(default=50, ge=1, le=2048, description="size of the word embeddings")
    h_dim: int = Field(default=50, ge=1, le=2048, description="size of the stack's states; equals w_dim")
    q_dim: int = Field(default=50, ge=1, le=2048, description="size of q's states")
    num_layers: int = Field(default=2, ge=1, le=8, description="layers of the stack LSTM")
    dropout: float = Field(default=0.5, ge=0, lt=1, description="every dropout rate")
    samples: int = Field(default=8, ge=2, le=256, description="trees drawn from q for each sentence")
    param_init: float = Field(default=0.1, gt=0, le=1000, description="weights start uniform within ± this")
    lr: float = Field(default=1.0, ge=0, description="SGD's rate for the generative model")
    action_lr: float = Field(default=0.1, ge=0, description="SGD's rate for the action layer")
    q_lr: float = Field(default=1e-4, ge=0, description="Adam's rate for q")
    max_grad_norm: float = Field(
        default=5.0, gt=0, description="the generative model's largest gradient norm"
    )
    q_max_grad_norm: float = Field(default=1.0, gt=0, description="q's largest gradient norm")
    kl_warmup: int = Field(default=2, ge=0, description="epochs over which κ rises to 1")
    train_q_epochs: int = Field(default=2, ge=0, description="q's gradient ends with this epoch's start")
    batch_size: int = Field(default=16, ge=1, le=4096, description="sentences in a batch")
    min_count: int = Field(default=2, ge=1, description="rarer words become the unknown word")
    max_length: int = Field(
        default=200, ge=1, le=POSITIONS - 2, description="longer training sentences are dropped"
    )
    validation: Literal["none", "train-loss"] = Field(
        default="none", description="what stands in for the validation set"
    )
    min_epochs: int = Field(default=8, ge=0, description="with train-loss: no decay until after this epoch")
    decay: float = Field(default=0.5, gt=0, lt=1, description="with train-loss: factor on the rates")
    min_lr: float = Field(default=0.03, ge=0, description="with train-loss: training ends below this rate")

    @model_validator(mode="after")
    def _sizes_match(self) -> Self:
        if self.w_dim != self.h_dim:
            raise ValueError("w_dim must equal h_dim, because the embeddings are tied: set both")
        return self
