"""Structured logs on stderr: a fixed sentence, and the facts that were passed as `extra`."""

import json
import logging
import re
import sys
from datetime import UTC, datetime
from typing import Any

from council_gateway.settings import Settings
from council_node.base import tracing

_OWN_PACKAGES = ("council_node", "council_cluster", "council_gateway")
# Even in debug: these print whole requests and statements, and so people's messages and keys.
_TOO_TALKATIVE = ("aiosqlite", "httpcore", "mcp")
_NOT_FACTS = {*vars(logging.makeLogRecord({})), "message", "asctime", "color_message"}
_BARE = re.compile(r'[^\s"=]+')


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter() if settings.log_format == "json" else TextFormatter())
    handler.addFilter(_add_request_id)
    logging.basicConfig(
        handlers=[handler], level=logging.DEBUG if settings.debug else logging.WARNING, force=True
    )
    logging.captureWarnings(True)
    for name in _OWN_PACKAGES:
        logging.getLogger(name).setLevel(logging.DEBUG if settings.debug else logging.INFO)
    for name in _TOO_TALKATIVE:
        logging.getLogger(name).setLevel(logging.INFO if settings.debug else logging.WARNING)


def _add_request_id(record: logging.LogRecord) -> bool:
    if request_id := tracing.current_id():
        record.request_id = request_id
    return True


class TextFormatter(logging.Formatter):
    """One line for each record. A traceback follows it indented, so that it cannot pass for another."""

    def format(self, record: logging.LogRecord) -> str:
        facts = "".join(f" {name}={_quoted(value)}" for name, value in _facts(record).items())
        lines = [f"{_time(record)} {record.levelname:<7} {record.getMessage()}{facts}"]
        if record.exc_info:
            lines += [f"    {line}" for line in self.formatException(record.exc_info).split("\n")]
        return "\n".join(map(_escaped, lines))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": _time(record),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "logger": record.name,
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        facts = {name: value for name, value in _facts(record).items() if name not in entry}
        return json.dumps(entry | facts, default=str)


def _time(record: logging.LogRecord) -> str:
    return (
        datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    )


def _facts(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _NOT_FACTS}


def _quoted(value: Any) -> str:
    text = str(value)
    return text if _BARE.fullmatch(text) else json.dumps(text, ensure_ascii=False)


def _escaped(line: str) -> str:
    return line if line.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
