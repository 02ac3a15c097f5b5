"""Users' settings, checked against a pydantic model and refused in plain words."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from bbench.errors import UsageError, unknown

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, Any], what: str) -> Model:
    """`what` names one of the settings, as in "urnng option"."""
    for key in values:
        if key not in model.model_fields:
            raise unknown(what, key, model.model_fields)
    try:
        return model.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        setting = f" {fault['loc'][0]}={fault['input']!r:.80}" if fault["loc"] else ""
        raise UsageError(f"Bad {what}{setting}: {reason}.") from None
