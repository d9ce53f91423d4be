"""The messages and services that nodes exchange, generated from the .proto files."""
