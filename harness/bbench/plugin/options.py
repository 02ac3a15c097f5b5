"""The base class of a parser's typed options."""

from pydantic import BaseModel, ConfigDict, Field


class Options(BaseModel):
    """Subclass this with one field for each hyper-parameter; `--set` reaches them all."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    tolerance: float = Field(
        default=1e-5, description="stop once the epoch loss changes by this much or less; -1 never stops"
    )
