"""docs/settings.md"""

from pydantic.fields import FieldInfo

from council_gateway.settings import OTHER_NAMES, Settings, variable

from .markdown import page, table

INTRODUCTION = """
A setting comes from a flag, then the environment, then `council.toml` in the data folder, then the
default. An empty variable counts as unset. A value that cannot be used stops the start, with an error that
names it.

The three spellings follow one rule: `COUNCIL_HTTP_ADDR` is `--http-addr` on
[`council serve`](cli.md#council-serve) and `http_addr` in the file. The cookie and the key have no flag,
because other users of a machine can read a command line.

An address is `host:port`, `[IPv6]:port`, or `:port` for all interfaces. A switch is `1` or `0`.
"""

SESSIONS = """
## Sessions

These are read from the environment only, by the command line, the bridge, the hooks and the Python client. A
program that [`council connect`](clients.md) has set up needs none of them.

| Variable | Meaning |
|---|---|
| `COUNCIL_SESSION` | The id of the [session](teamwork.md#sessions) to call as: any text of up to 255 bytes. |
| `COUNCIL_SESSION_NAME` | The name that the session takes, if it has none yet. |
| `COUNCIL_HEADLESS` | `1` or `0`: whether this is a [headless run](hooks.md#headless-runs). Unset, it is detected. |
| `COUNCIL_NO_HOOKS` | `1` silences `council hook`. |
"""

FILE = """
## council.toml

```toml
node_name = "build-box"
cookie_file = "cookie"
seeds = ["10.0.0.5", "desk@desk.example.org:3002"]
no_discover = true
```

The default data folder is `~/.local/share/council-mesh` on Linux (or under `XDG_DATA_HOME`) and
`~/Library/Application Support/council-mesh` on macOS. The file cannot set `data_dir`, and an unknown key
is an error.
"""


def render() -> str:
    rows = [
        (_names(name), _default(field), field.description or "")
        for name, field in Settings.model_fields.items()
    ]
    return page("Settings", INTRODUCTION, table(["Variable", "Default", "Meaning"], rows), SESSIONS, FILE)


def _names(name: str) -> str:
    return f"`{variable(name)}`" + (f" (or `{OTHER_NAMES[name]}`)" if name in OTHER_NAMES else "")


def _default(field: FieldInfo) -> str:
    """A default that depends on the machine is described by the field's title."""
    if field.title:
        return field.title
    if isinstance(field.default, bool):
        return f"`{int(field.default)}`"
    return "none" if field.default in (None, ()) else f"`{field.default}`"
