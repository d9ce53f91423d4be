"""The protocols that a node serves. Each turns a request into a call to the `Hub`.

`rest` is the shortest, so start there. Tool lists, schemas and OpenAPI all come from the node's catalog.
"""
