"""A tool's advertised parameters, in the order in which people want to read them."""

from pydantic.fields import FieldInfo

from council_node.arguments import Unlisted
from council_node.catalog import AnyOperation

# Many tools take these, and they mean the same in each.
SHARED = ("cluster_wide", "page", "request_id")


def parameters(tool: AnyOperation) -> dict[str, FieldInfo]:
    """By the name that goes over the wire: required ones first, shared ones last."""
    listed = [
        (field.alias or name, field)
        for name, field in resolved(tool).items()
        if not any(mark is Unlisted or isinstance(mark, Unlisted) for mark in field.metadata)
    ]
    return dict(sorted(listed, key=lambda item: (not item[1].is_required(), item[0] in SHARED)))


def resolved(tool: AnyOperation) -> dict[str, FieldInfo]:
    tool.arguments.model_rebuild()
    return dict(tool.arguments.model_fields)
