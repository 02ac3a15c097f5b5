"""DIORA's hyper-parameters. The defaults are Ishii and Miyao's."""

from typing import Any

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from bbench import Options


class DioraOptions(Options):
    hidden_dim: int = Field(default=50, ge=1, le=2048, description="size of every state")
    negatives: int = Field(default=3, ge=1, le=1000, description="most negative words in a batch")
    negative_power: float = Field(default=0.75, ge=0, le=10, description="exponent on the negatives' counts")
    margin: float = Field(default=1.0, ge=0, description="margin of the reconstruction loss")
    lr: float = Field(default=0.004, ge=0, description="Adam's learning rate")
    clip: float = Field(default=5.0, gt=0, description="largest gradient norm")
    batch_size: int = Field(default=10, ge=1, le=4096, description="sentences in a batch")
    max_length: int = Field(default=50, ge=1, description="longer training sentences are dropped")
    init_scale: float = Field(default=1.0, gt=0, description="standard deviation of the initial matrices")

    @model_serializer(mode="wrap")
    def _without_the_authors_scale(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Options are part of a run's identity, and runs were stored before `init_scale` existed."""
        values: dict[str, Any] = dump(self)
        if self.init_scale == 1:
            values.pop("init_scale", None)
        return values
