"""What a running node takes of its machine, as Linux reports it."""

import os
from pathlib import Path

from tests.support.nodes import Node


def cpu_seconds(node: Node) -> float:
    user, system = (_proc(node) / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(node: Node) -> float:
    pages = int((_proc(node) / "statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def open_files(node: Node) -> int:
    return len(list((_proc(node) / "fd").iterdir()))


def threads(node: Node) -> int:
    return len(list((_proc(node) / "task").iterdir()))


def _proc(node: Node) -> Path:
    return Path("/proc", str(node.process.pid))
