"""Users' settings, checked against a pydantic model and refused in plain words."""

import tomllib
from collections.abc import Mapping
from importlib.resources.abc import Traversable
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
        if isinstance(cause := fault.get("ctx", {}).get("error"), UsageError):
            raise cause from None
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        setting = f" {fault['loc'][0]}={fault['input']!r:.80}" if fault["loc"] else ""
        raise UsageError(f"Bad {what}{setting}: {reason}.") from None


def read_toml(path: Traversable) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError("It is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"It is not valid TOML: {error}.") from None
