"""The OpenAPI description of the REST routes, from the declarations."""

from functools import cache
from typing import Any

from pydantic.json_schema import models_json_schema

from council_gateway.api import events
from council_gateway.api.schemas import input_schema
from council_node import __version__
from council_node.app import catalog

_ERROR = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
        }
    },
}


def _json(schema: dict[str, Any], **more: Any) -> dict[str, Any]:
    return {"application/json": {"schema": schema, **more}}


_FAILURE = {"description": "Why it failed.", "content": _json({"$ref": "#/components/schemas/Error"})}


def _parameter(name: str, place: str, description: str) -> dict[str, Any]:
    return {"name": name, "in": place, "description": description, "schema": {"type": "string"}}


_EVENTS = {
    "operationId": "events",
    "description": "Follow what happens in the cluster, as server-sent events. They hold no message text.",
    "parameters": [
        _parameter("room", "query", "Only this room."),
        _parameter("Last-Event-ID", "header", "Go on after this event, or else begin with a `reset`."),
        _parameter("last_event_id", "query", "The same, for a client that cannot set the header."),
    ],
    "responses": {
        "200": {
            "description": "An endless stream. The data of each event is a FeedEvent.",
            "content": {"text/event-stream": {"schema": {"type": "string"}}},
        },
        "default": _FAILURE,
    },
}


@cache
def openapi() -> dict[str, Any]:
    tools = catalog().tools.values()
    results, definitions = models_json_schema(
        [(tool.result, "serialization") for tool in tools], ref_template="#/components/schemas/{model}"
    )
    paths = {
        f"/api/v1/{tool.name}": {
            "post": {
                "operationId": tool.name,
                "description": tool.description,
                "tags": list(tool.tool.sets),
                "requestBody": {
                    "required": True,
                    "content": _json(input_schema(tool), example=tool.tool.examples[0]),
                },
                "responses": {
                    "200": {
                        "description": "The result.",
                        "content": _json(results[tool.result, "serialization"]),
                    },
                    "default": _FAILURE,
                },
            }
        }
        for tool in tools
        if tool.tool
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Council Mesh", "version": __version__},
        "paths": {**paths, events.PATH: {"get": _EVENTS}},
        "components": {
            "schemas": {
                **definitions["$defs"],
                "FeedEvent": events.FeedEvent.model_json_schema(),
                "Error": _ERROR,
            },
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
        "security": [{}, {"key": []}],
    }
