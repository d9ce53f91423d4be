"""Settings: a flag, then the environment, then council.toml in the data folder, then the default."""

import getpass
import os
import re
import socket
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SecretStr,
    ValidationError,
)

from council_cluster.transport.address import Address
from council_gateway.client.places import checked_url, default_data_dir
from council_node.base import limits
from council_node.base.errors import StartupError

CONFIG_FILE = "council.toml"
HTTP_PORT = 3001
COOKIE_LENGTH = 16
OPERATOR_KEY_LENGTH = 32
# Each can also be given as NAME_file.
SECRETS_IN_FILES = ("cookie", "previous_cookie", "operator_key")
# Council Hub's and Huddle's names, read when ours is unset.
OTHER_NAMES = {
    "node_name": "RELEASE_NODE",
    "cookie": "RELEASE_COOKIE",
    "slack_bot_token": "HUDDLE_SLACK_BOT_TOKEN",
    "slack_channel_prefix": "HUDDLE_CHANNEL_PREFIX",
    "slack_orchestrator_user_id": "HUDDLE_ORCHESTRATOR_SLACK_USER_ID",
}


def _address(text: str) -> str:
    if text.isdigit():  # It would pass for a host name.
        raise ValueError(f"{text!r} is only a port. Write 127.0.0.1:{text}, or :{text} for all interfaces.")
    Address.parse(text)
    return text


def _reachable(text: str) -> str:
    if Address.parse(_address(text.rpartition("@")[2])).is_wildcard:
        raise ValueError(f"{text!r} names no host. Write host or host:port.")
    return text


def _ollama_url(text: str) -> str:
    try:
        return checked_url(text).removesuffix("/api/embed")
    except ValueError:
        raise ValueError(
            f"{text!r} is not a server's address. Write it like http://127.0.0.1:11434."
        ) from None


def _comma_list(value: Any) -> Any:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _url_list(value: Any) -> Any:
    """A URL may hold commas, so one separates only before a space or the next scheme."""
    if not isinstance(value, str):
        return value
    return [url for part in re.split(r"\s|,(?=\w+://)", value) if (url := part.strip(","))]


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _expanded(path: str | Path) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111  Path's raises for an unknown ~user.


def _name(text: str) -> str:
    if not text.isprintable() or len(text.encode()) > limits.NAME_BYTES:
        raise ValueError(f"It takes one line of printable text, at most {limits.NAME_BYTES} bytes.")
    return text


def _long_enough(cookie: SecretStr) -> SecretStr:
    if len(cookie.get_secret_value()) < COOKIE_LENGTH:
        raise ValueError(
            f"A cookie needs {COOKIE_LENGTH} characters or more. "
            "Remove this one and run `council invite`, which makes a strong one, then `council join` on "
            "the other nodes. To keep it in a setting, use `openssl rand -hex 32`."
        )
    return cookie


def _operator_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(f"[!-~]{{{OPERATOR_KEY_LENGTH},}}", key.get_secret_value()):
        raise ValueError(
            f"An operator key is one word of ASCII, {OPERATOR_KEY_LENGTH} characters or more. "
            "Make one with `openssl rand -hex 32`."
        )
    return key


def _slack_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", token.get_secret_value()):
        raise ValueError("A Slack token is one word of ASCII. Copy it again from the app's settings.")
    return token


def _slack_user(text: str) -> str:
    if not re.fullmatch(r"[UW][A-Z0-9]{2,30}( *=.+)?", text):
        raise ValueError(
            f"{text!r} is not a Slack user id. Write U012AB3CD or U012AB3CD=dana, "
            "with the id from 'Copy member ID' in the person's profile."
        )
    return text


def _channel_prefix(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,40}", text):
        raise ValueError(f"{text!r} cannot begin a channel's name. Use up to 40 of a-z, 0-9, - and _.")
    return text


SlackToken = Annotated[SecretStr, AfterValidator(_slack_token)]
SlackUser = Annotated[str, AfterValidator(_slack_user)]
Listener = Annotated[str, AfterValidator(_address)]
Reachable = Annotated[str, AfterValidator(_reachable)]
Url = Annotated[str, AfterValidator(checked_url)]


class Settings(BaseModel):
    """Use `load_settings`. The constructor reads neither the environment nor a file."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        validate_default=True,
        use_attribute_docstrings=True,
        str_strip_whitespace=True,
    )

    data_dir: Path = Field(default_factory=default_data_dir, title="the platform's user data folder")
    """Holds everything that a node stores, and `council.toml`. One node uses it at a time."""
    http_addr: Listener = f"127.0.0.1:{HTTP_PORT}"
    """Where MCP, REST and the health checks listen. Port 0 picks a free one."""
    node_name: Annotated[str, AfterValidator(_name)] = Field(
        default_factory=socket.gethostname, title="the host name"
    )
    """The label on this node's results."""
    person: Annotated[str, AfterValidator(_name)] | None = Field(None, title="the login name")
    """The name of this node's operator: [the person](people.md) whose notifications it sends. The
    dashboard and the command line post under it."""
    cookie: Annotated[SecretStr, AfterValidator(_long_enough)] | None = None
    """The secret that the nodes of a mesh share, 16 characters or more. It wins over the one that
    `council invite` or `council join` stored. With neither there is no mesh."""
    cookie_file: Path | None = None
    """A file that holds the cookie. In `council.toml`, a relative path starts at the data folder."""
    previous_cookie: Annotated[SecretStr, AfterValidator(_long_enough)] | None = None
    """Also accepted, while `COUNCIL_COOKIE` is [being changed](security.md#a-cookie-from-settings)."""
    previous_cookie_file: Path | None = None
    """A file that holds the previous cookie."""
    mesh_addr: Listener = ":3002"
    """Where this node listens for its peers, if it has a cookie."""
    advertise_addr: Reachable | None = Field(None, title="detected")
    """The address at which peers reach this node."""
    seeds: Annotated[tuple[Reachable, ...], BeforeValidator(_comma_list)] = ()
    """Nodes to join through: a comma list of `host`, `host:port` or `name@host`. Every DNS answer counts."""
    no_discover: bool = False
    """Turns off finding peers by mDNS."""
    mirrors: int = Field(2, ge=0, le=16)
    """How many other nodes [keep a copy](mirrors.md) of each public room of this one. `0` opts out."""
    hold_mirrors: bool = True
    """`0` keeps copies of other nodes' rooms off this one."""
    home_node: Annotated[str, AfterValidator(_name)] | None = None
    """The name or id of the node on which this one's new public rooms live: [its home](cluster.md#a-home-node).
    It wins over the one that `council join` stored."""
    backup_hours: float = Field(0, ge=0, le=366 * 24)
    """How often the node takes a [scheduled backup](operations.md#scheduled-backups). `0` is never."""
    backup_keep: int = Field(7, ge=1, le=500)
    """How many scheduled backups are kept."""
    backup_dir: Annotated[Path, AfterValidator(_expanded)] = Path("backups")
    """The folder for scheduled backups. A relative path starts at the data folder."""
    cluster_wide: bool = False
    """Makes `cluster_wide` the default of every tool, for nodes behind one address."""
    auth: Annotated[Literal["auto", "keys", "open"], BeforeValidator(_lower)] = "auto"
    """Who needs a key. `keys`: everyone. `open`: nobody. `auto`: everyone but the system user that runs the
    node, who asks a loopback listener by a loopback name, with no forwarding header."""
    operator_key: Annotated[SecretStr, AfterValidator(_operator_key)] | None = Field(
        None, title="made at first start"
    )
    """This node's operator key, 32 characters or more. It reaches the private rooms of every node that is
    given it. Starting with another revokes this one on all nodes, for good."""
    operator_key_file: Path | None = None
    """A file that holds the operator key. In `council.toml`, a relative path starts at the data folder."""
    public_url: Url | None = None
    """This node's address behind a proxy, for the host check. It makes `auto` mean `keys`."""
    tls_cert: Path | None = None
    """A certificate and its chain, in PEM. With it the node speaks only HTTPS. A relative path starts at
    the data folder."""
    tls_key: Path | None = Field(None, title="in the certificate's file")
    """The certificate's private key, in PEM, with no passphrase."""
    rate_limit: int = Field(12_000, ge=0)
    """Requests a minute that each key, or each address that gives none, may make of this node. `0` is no limit."""
    failed_key_limit: int = Field(120, ge=0)
    """Bad keys a minute from one address, after which they get 429 in place of 401. `0` is no limit."""
    session_silence_seconds: float = Field(7200, ge=1, le=30 * 86_400)
    """A [session](teamwork.md#sessions) ends when neither it nor its hooks have called for this long."""
    embeddings: bool = True
    """`0` turns search by meaning off: no model is downloaded, loaded or called."""
    embed_model_dir: Path | None = Field(None, title="downloaded")
    """A folder that holds the built-in model. A relative path starts at the data folder."""
    ollama_url: Annotated[str, AfterValidator(_ollama_url)] | None = None
    """An Ollama server to embed with, instead of the built-in model. It is sent every message."""
    embed_model: str = "embeddinggemma:300m"
    """The model to ask Ollama for. Changing it embeds everything again."""
    embed_min_closeness: float = Field(0.2, gt=0, le=1)
    """How close in meaning a message must be to count as a hit: 0 is unrelated, 1 the same text."""
    db: Annotated[Path, AfterValidator(lambda path: _path(path))] | None = None
    """A Council Hub database, or its folder. The first start with it imports it. It is never written."""
    sync_seconds: float = Field(180, ge=0, le=86_400)
    """How often [agents' logs](conversations.md) are read again, once they are followed. `0` is never."""
    notify: Annotated[tuple[SecretStr, ...], BeforeValidator(_url_list), Field(max_length=16)] = ()
    """Up to 16 Apprise URLs, separated by spaces or commas, at which this node's person is
    [notified](notifications.md). They are secrets."""
    notify_private: bool = False
    """`1` lets notifications carry the names and text of private rooms."""
    slack_bot_token: SlackToken | None = None
    """A Slack bot token (`xoxb-…`). It turns on [the bridge](slack.md) for this node's rooms."""
    slack_app_token: SlackToken | None = None
    """A Slack app token (`xapp-…`), for Socket Mode. Without one, channels are polled."""
    slack_api_url: Url = "https://slack.com/api"
    """Where Slack's Web API is."""
    slack_channel_prefix: Annotated[str, BeforeValidator(_lower), AfterValidator(_channel_prefix)] = "huddle-"
    """What the names of new channels begin with."""
    slack_orchestrator_user_id: str | None = None
    """A Slack user who is invited to every new channel."""
    slack_people: Annotated[tuple[SlackUser, ...], BeforeValidator(_comma_list)] = ()
    """The Slack users who may [answer questions](slack.md#answering-questions), separated by commas: each an id,
    or `ID=name` with their name here."""
    slack_poll_seconds: float = Field(5, gt=0, le=3600)
    """How often each channel is read while there is no socket."""
    debug: bool = False
    """Logs more, including what libraries say."""
    log_format: Annotated[Literal["text", "json"], BeforeValidator(_lower)] = "text"
    """`text`, or `json` for one object on each line. Logs go to stderr."""
    url: Url | None = Field(None, title="the local node")
    """The node that the command line calls."""
    key: SecretStr | None = None
    """The key that the command line presents."""

    _cookie_origin: str = PrivateAttr("COUNCIL_COOKIE")

    @property
    def cookie_origin(self) -> str:
        """The setting that gave the cookie, as a message should name it."""
        return self._cookie_origin

    @property
    def person_name(self) -> str:
        """This node's person."""
        try:
            return self.person or getpass.getuser()
        except (KeyError, OSError):  # An account with no name, as in some containers.
            return "human"

    @property
    def http_host(self) -> str:
        """Empty for all interfaces. An IPv6 address has no brackets."""
        return Address.parse(self.http_addr, HTTP_PORT).host

    @property
    def http_port(self) -> int:
        return Address.parse(self.http_addr, HTTP_PORT).port


class _Given(NamedTuple):
    value: Any
    # Where it came from, as an error should name it.
    origin: str


_Layer = dict[str, _Given]


def variable(name: str) -> str:
    return f"COUNCIL_{name.upper()}"


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def chosen_data_dir(**flags: Any) -> Path:
    """The one setting that is known even when others are wrong."""
    chosen = (_from_environment() | _from_flags(flags)).get("data_dir")
    return _path(chosen.value) if chosen else default_data_dir()


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given. Raises StartupError, naming the setting that is wrong."""
    layers = [_from_environment(), _from_flags(flags)]
    data_dir = chosen_data_dir(**flags)
    given: _Layer = {}
    for layer in _from_file(data_dir / CONFIG_FILE), *layers:
        for name in SECRETS_IN_FILES:
            if f"{name}_file" in layer:  # Two ways to give one setting.
                given.pop(name, None)
        given |= layer
    for name in SECRETS_IN_FILES:
        if f"{name}_file" in given and name not in given:
            given[name] = _read_secret(given[f"{name}_file"])
    values: dict[str, Any] = {name: one.value for name, one in given.items()} | {"data_dir": data_dir}
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise StartupError(_explain(error, given)) from None
    if "previous_cookie" in given and "cookie" not in given:
        raise StartupError(f"{given['previous_cookie'].origin} needs COUNCIL_COOKIE too: the new cookie.")
    if "cookie" in given:
        settings._cookie_origin = given["cookie"].origin
    return settings


def _is_set(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _path(text: str | Path) -> Path:
    return _expanded(text).absolute()


def _from_flags(flags: dict[str, Any]) -> _Layer:
    return {
        name: _Given(value, f"{flag(name)} ({variable(name)})")
        for name, value in flags.items()
        if _is_set(value)
    }


def _from_environment() -> _Layer:
    others = [(name, os.environ.get(other), other) for name, other in OTHER_NAMES.items()]
    in_any_case = {name.upper(): value for name, value in os.environ.items()}
    ours = [(name, in_any_case.get(variable(name)), variable(name)) for name in Settings.model_fields]
    return {
        name: _Given(value.strip(), origin)
        for name, value, origin in others + ours
        if value and value.strip()
    }


def _from_file(path: Path) -> _Layer:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise StartupError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise StartupError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    if "data_dir" in table:
        raise StartupError(f"{path} cannot move its own folder. Set {variable('data_dir')} instead.")
    for name in table:
        if name not in Settings.model_fields:
            nearest = get_close_matches(name.lower().removeprefix("council_"), Settings.model_fields, n=1)
            advice = f"Did you mean {nearest[0]}?" if nearest else f"Use {', '.join(Settings.model_fields)}."
            raise StartupError(f"{path} has an unknown setting {name!r}. {advice}")
    for name in SECRETS_IN_FILES:
        if _is_set(file := table.get(f"{name}_file")):
            table[f"{name}_file"] = path.parent / os.path.expanduser(str(file))  # noqa: PTH111
    return {
        name: _Given(value, f"{name} in {path} ({variable(name)})")
        for name, value in table.items()
        if _is_set(value)
    }


def _read_secret(file: _Given) -> _Given:
    path = _path(file.value)
    try:
        return _Given(path.read_text(encoding="utf-8-sig").strip(), file.origin)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise StartupError(f"{file.origin}: Cannot read {path}: {reason}.") from None


def _explain(error: ValidationError, given: _Layer) -> str:
    lines = {}
    for problem in error.errors():
        name = str(problem["loc"][0])
        if problem["type"] == "value_error":
            reason = str(problem["ctx"]["error"])
        else:
            takes = "It takes 1 or 0" if problem["type"].startswith("bool") else problem["msg"]
            secret = name in (*SECRETS_IN_FILES, "key", "notify", "slack_bot_token", "slack_app_token")
            reason = f"{takes}." if secret else f"{takes}, not {problem['input']!r}."
        lines[name] = f"{given[name].origin if name in given else variable(name)}: {reason}"
    return "\n".join(lines.values())
