"""The process that parses and masks logs during a sync, so that the node's own stays free for calls.

It reads frames from stdin (the secrets to mask and whether to verify, then a log and its cursor in
each), writes pieces to stdout, and ends when either is closed.
"""

import os
import pickle
import signal
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from council_node.features.conversations.following import follow
from council_node.features.conversations.masking import mask
from council_node.features.conversations.pieces import FRAME_LENGTH, frame

NICENESS = 5


def _messages() -> Iterator[Any]:
    while header := sys.stdin.buffer.read(FRAME_LENGTH.size):
        yield pickle.loads(sys.stdin.buffer.read(*FRAME_LENGTH.unpack(header)))


def main() -> None:
    # The node decides when to stop, and if it is gone there is nobody to tell.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.nice(NICENESS)
    messages = _messages()
    own_secrets, verify = next(messages, ((), False))
    masked = partial(mask, own_secrets=own_secrets)
    for file, cursor in messages:
        for piece in follow(file, cursor, masked, verify=verify):
            sys.stdout.buffer.write(frame(piece))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
