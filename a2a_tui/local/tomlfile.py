"""Read a settings file that a person may have edited."""

import tomllib
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from a2a_tui.errors import InputError
from a2a_tui.protocol import jsonfile
from a2a_tui.protocol.jsonfile import M


def read_toml(model: type[M], path: Path) -> M:
    """Return the settings in a file, or the defaults if there is none.

    The result may be shared, so copy what is to be changed.
    """
    try:
        return parse_toml(model, path.read_bytes())
    except FileNotFoundError:
        return model()
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def parse_toml(model: type[M], data: bytes) -> M:
    """Return the settings in these bytes.

    Raise ValueError with words for the person who edited them.
    """
    try:
        settings = _parsed(model, jsonfile.text_of(data, "strict"))
    except UnicodeDecodeError as error:
        raise ValueError(jsonfile.encoding_problem(error)) from None
    except tomllib.TOMLDecodeError as error:
        is_escape = "hex value" in str(error) or "Unescaped" in str(error)
        advice = "; put a text with backslashes in 'single quotes'" if is_escape else ""
        raise ValueError(f"{error}{advice}") from None
    except RecursionError:
        raise ValueError("its values are nested too deep") from None
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    assert isinstance(settings, model)
    return settings


def explain(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, found['loc']))}: {found['msg'].removeprefix('Value error, ')}".lstrip(
            ": "
        ).replace("Extra inputs are not permitted", "there is no such setting")
        for found in error.errors()
    )


@lru_cache(maxsize=8)
def _parsed(model: type[BaseModel], text: str) -> BaseModel:
    return model.model_validate(tomllib.loads(text))
