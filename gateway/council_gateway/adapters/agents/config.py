"""`agents.toml`: which agents there are, and how each is reached."""

import os
import shutil
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

import httpx
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from council_node.base.text import decode

FILE_NAME = "agents.toml"
BUILT_IN = ("claude", "codex", "gemini")
DEFAULT_SECONDS = 600
_PASTED = {"“": 'Use straight quotes (").', "\xa0": "Replace its no-break spaces with plain ones."}


class AgentError(Exception):
    """An agent is set up wrongly, or gave no answer. The text is fit to show."""


class _Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False, strict=True)] = DEFAULT_SECONDS


class ProgramSpec(_Spec):
    command: list[str]

    @field_validator("command", mode="before")
    @classmethod
    def _is_a_list(cls, command: Any) -> Any:
        if not isinstance(command, list) or not command or not command[0]:
            raise ValueError('must be a list such as ["my-agent", "--quiet"], since no shell splits it')
        if any("\0" in str(word) for word in command):
            raise ValueError("cannot hold a NUL character")
        return command

    @field_validator("command")
    @classmethod
    def _anchor(cls, command: list[str], info: ValidationInfo) -> list[str]:
        """A program's path means the same wherever `council` is run."""
        program, *arguments = command
        if "/" in program and info.context:
            program = str(info.context["folder"] / os.path.expanduser(program))  # noqa: PTH111
        return [program, *arguments]


class CommandSpec(ProgramSpec):
    kind: Literal["command"] = "command"


class VendorSpec(ProgramSpec):
    kind: Literal["claude", "codex", "gemini"]
    model: Annotated[str, Field(pattern=r"^[^\x00]+$")] | None = None


class EndpointSpec(_Spec):
    kind: Literal["openai"] = "openai"
    base_url: str
    model: Annotated[str, Field(min_length=1)]
    api_key_env: str | None = None

    @field_validator("base_url")
    @classmethod
    def _is_http(cls, text: str) -> str:
        try:
            url = httpx.URL(text.strip())
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host or (url.port or 0) not in range(2**16):
            raise ValueError("must be an address such as http://localhost:11434/v1")
        return str(url)

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str | None:
        name = name.strip().removeprefix("$")
        if name and not name.isidentifier():
            raise ValueError("must be the name of a variable, such as OPENAI_API_KEY, and not the key itself")
        return name or None


AgentSpec = VendorSpec | CommandSpec | EndpointSpec
_KINDS: dict[str, type[AgentSpec]] = {
    **dict.fromkeys(BUILT_IN, VendorSpec),
    "openai": EndpointSpec,
    "command": CommandSpec,
}


def load_agents(data_dir: Path) -> dict[str, AgentSpec]:
    """The built-in agents, and those of the file. A table with a built-in's name adjusts or replaces it."""
    path = data_dir.absolute() / FILE_NAME
    document = _read(path)
    tables = document.pop("agents", {})
    if document or not isinstance(tables, dict):
        stray = next(iter(document), "agents")
        raise AgentError(f"{path}: {stray!r} is out of place. Each agent is a table, headed [agents.NAME].")
    names = dict.fromkeys([*BUILT_IN, *tables])
    return {name: _spec(path, name, tables.get(name, {})) for name in names}


def installed(specs: Mapping[str, AgentSpec]) -> list[str]:
    """The default panel: programs that are found, and endpoints whose key, if they need one, is set."""
    return [name for name, spec in specs.items() if not lacking(spec)]


def lacking(spec: AgentSpec) -> str | None:
    """Why the agent cannot be run here, if it cannot."""
    if isinstance(spec, EndpointSpec):
        if spec.api_key_env and not os.environ.get(spec.api_key_env, "").strip():
            return "the variable that its api_key_env names is not set"
    elif not shutil.which(spec.command[0]):
        return f"{spec.command[0]} is not installed, or is not executable"
    return None


def _read(path: Path) -> dict[str, Any]:
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise AgentError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AgentError(f"{path} is not UTF-8, at line {line}. Save it as UTF-8.") from None
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except tomllib.TOMLDecodeError as error:
        advice = "".join(f" {it}" for character, it in _PASTED.items() if character in text)
        raise AgentError(f"{path} is not valid TOML: {error}.{advice}") from None


def _spec(path: Path, name: str, table: Any) -> AgentSpec:
    where = f"{path}, [agents.{name}]"
    if not isinstance(table, dict):
        raise AgentError(f"{path}: {name!r} is out of place. Each agent is a table, headed [agents.NAME].")
    if not name or name != name.strip() or not name.isprintable() or {",", ":"} & set(name):
        raise AgentError(f"{where}: a name cannot be empty, end in a space, or hold a comma or a colon.")
    if "kind" not in table and name not in BUILT_IN:
        dotted = next((key for key, value in table.items() if isinstance(value, dict)), None)
        advice = (
            f'A name with a dot needs quotes: [agents."{name}.{dotted}"].' if dotted else _use("", _KINDS)
        )
        raise AgentError(f"{where}: kind is missing. {advice}")
    kind = str(table.get("kind", name)).strip().lower()
    if kind not in _KINDS:
        raise AgentError(f"{where}: there is no kind {kind!r}. {_use(kind, _KINDS)}")
    model = _KINDS[kind]
    if unknown := next((key for key in table if key not in model.model_fields), None):
        raise AgentError(
            f"{where}: kind {kind} has no setting {unknown!r}. {_use(unknown, model.model_fields)}"
        )
    defaults = {"command": [kind]} if kind in BUILT_IN else {}
    try:
        return model.model_validate(defaults | table | {"kind": kind}, context={"folder": path.parent})
    except ValidationError as error:
        # The values stay out of it, since one may be a key in the wrong place.
        problems = (_problem(str(it["loc"][0]), it["type"], it["msg"]) for it in error.errors())
        raise AgentError(f"{where}: {'; '.join(problems)}.") from None


def _problem(setting: str, kind: str, message: str) -> str:
    if kind == "missing":
        return f"{setting} is missing"
    if setting == "timeout":
        return "timeout must be a number of seconds above 0, without quotes"
    return f"{setting} {message.removeprefix('Value error, ').removeprefix('Input ').removeprefix('String ')}"


def _use(given: str, known: Iterable[str]) -> str:
    nearest = get_close_matches(given.lower(), known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Use one of {', '.join(known)}."
