"""What the parts of a model file share. Each part checks itself as it is read, and trusts nothing."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, TypeAdapter

Number = Annotated[float, Field(strict=True, ge=-1e100, le=1e100)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**31)]
Share = Annotated[float, Field(strict=True, ge=0, le=1)]


class Stored(BaseModel):
    """Users keep these files: what a field means never changes, and a new need takes a new format."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def _array_of(item: Any, dtype: type) -> PlainValidator:
    items = TypeAdapter(Annotated[list[item], Field(fail_fast=True)])

    def validate(values: object) -> np.ndarray:
        listed = values.tolist() if isinstance(values, np.ndarray) else values
        return np.array(items.validate_python(listed), dtype=dtype)

    return PlainValidator(validate)


_AS_LIST = PlainSerializer(lambda array: array.tolist())
Numbers = Annotated[np.ndarray, _array_of(Number, float), _AS_LIST]
Shares = Annotated[np.ndarray, _array_of(Share, float), _AS_LIST]
Positions = Annotated[np.ndarray, _array_of(Count, np.intp), _AS_LIST]
