"""The bases of everything an operation returns."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Model(BaseModel):
    """Immutable data. Unknown keys are dropped, so a newer peer's answer still reads."""

    model_config = ConfigDict(frozen=True, defer_build=True)
    # True of a write's result that no copy of its room may hold.
    stays_on_node: ClassVar[bool] = False


def field_of(model: BaseModel, name: str, default: Any = None) -> Any:
    """A field that only some models have. Pydantic makes `getattr` slow to find out that one does not."""
    return model.__dict__.get(name, default)


class Result(Model):
    # One sentence for each node whose part of the answer is missing.
    warnings: list[str] = []


class PagedResult(Result):
    # Pass it as `page`, with the same other arguments, for the rest.
    next_page: str | None = None


class LocalResult(Result):
    # Set by the gateway to its node's name, if there are other nodes and the call did not reach them.
    only_node: str | None = None


class ForwardedResult(Result):
    # Set by the router when another node did the work.
    owner_node: str | None = None


class Failure(Model):
    """Why one item of a batch was left out."""

    item: str
    code: str
    message: str
