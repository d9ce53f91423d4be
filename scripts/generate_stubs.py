"""Generate proto/council_proto from the .proto files, or check that it is current."""

import argparse
import sys
import sysconfig
import tempfile
from pathlib import Path

from grpc_tools import protoc  # type: ignore[import-untyped]

PROTO = Path(__file__).resolve().parent.parent / "proto"
PACKAGE = "council_proto"


def stubs_in(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (folder / PACKAGE).glob("*_pb2.py*")}


def generate() -> dict[str, bytes]:
    plugin = Path(sysconfig.get_path("scripts")) / "protoc-gen-mypy"
    with tempfile.TemporaryDirectory() as folder:
        arguments = [
            "protoc",
            f"--proto_path={PACKAGE}={PROTO}",  # Makes the stubs import each other through the package.
            f"--plugin=protoc-gen-mypy={plugin}",
            f"--python_out={folder}",
            f"--mypy_out=quiet:{folder}",
            *(f"{PACKAGE}/{path.name}" for path in sorted(PROTO.glob("*.proto"))),
        ]
        if protoc.main(arguments) != 0:
            sys.exit("protoc failed.")
        return stubs_in(Path(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if a stub is out of date")
    check = parser.parse_args().check

    wanted, present = generate(), stubs_in(PROTO)
    stale = sorted(name for name in wanted | present if wanted.get(name) != present.get(name))
    if check and stale:
        sys.exit(f"Out of date: {', '.join(stale)}. Run scripts/generate_stubs.py.")
    for name in stale:
        if name in wanted:
            (PROTO / PACKAGE / name).write_bytes(wanted[name])
        else:
            (PROTO / PACKAGE / name).unlink()


if __name__ == "__main__":
    main()
