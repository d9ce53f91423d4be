"""The process that converts Markdown. It answers each line of JSON with one, until its input is closed."""

import json
import signal
import sys

from council_gateway.api.dashboard.markdown.budget import Budget, OverBudget
from council_gateway.api.dashboard.markdown.convert import to_html


def main() -> None:
    # The node decides when to stop, and if it is gone there is nobody to tell.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for line in sys.stdin.buffer:
        text, repo = json.loads(line)
        budget = Budget(len(text))
        try:
            html = to_html(text, repo, budget)
        except (OverBudget, Exception):  # A traceback in the log could quote the text.
            html = None
        print(json.dumps([html, budget.spent]), flush=True)


if __name__ == "__main__":
    main()
