"""The base of every result."""

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Keys that only a newer node knows are kept, in `model_extra`."""

    model_config = ConfigDict(
        frozen=True, extra="allow", validate_by_name=True, serialize_by_alias=True, defer_build=True
    )
