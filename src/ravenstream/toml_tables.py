"""Reading the TOML that users write, and checking its tables against a model."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ravenstream.errors import InputError, unknown_name


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write lines like name = "text", with '
            "straight quotes, and put Windows paths in single quotes."
        ) from error


class Table(BaseModel):
    """A frozen model whose keys may be spelt like flags, and whose errors are `InputError`s."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
    other_spellings: ClassVar[Mapping[str, str]] = {}

    def __init__(self, /, **table: Any) -> None:
        try:
            super().__init__(**self.by_field(table))
        except ValidationError as error:
            fault = error.errors()[0]
            if cause := fault.get("ctx", {}).get("error"):
                raise InputError(str(cause)) from None
            key = ".".join(part for part in fault["loc"][:1] if isinstance(part, str))
            if fault["type"] == "missing" and len(fault["loc"]) == 1:
                raise InputError(f"The key {key} is missing. Add it.") from None
            raise InputError(f"{key} has {fault['input']!r}. {fault['msg']}.") from None

    @classmethod
    def of_table(cls, table: Mapping[str, Any]) -> Self:
        return cls(**table)

    @classmethod
    def by_field(cls, table: Mapping[str, Any]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, value in table.items():
            name = key.lower().replace("-", "_")
            name = cls.other_spellings.get(name, name)
            if name not in cls.model_fields:
                raise unknown_name("key", key, cls.model_fields)
            if name in fields:
                raise InputError(f"The key {name} is given twice. Keep one.")
            fields[name] = value
        return fields
