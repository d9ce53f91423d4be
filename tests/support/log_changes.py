"""What happens to a log between two syncs."""

from itertools import count


class ChangingLog:
    """Each record has a text of its own, so an archive must hold each text at most once."""

    def __init__(self, log, rng, burst=6):
        self.log, self._rng, self._burst = log, rng, burst
        self._texts = (f"text{number:07}" for number in count())
        self._records = []
        # How much of the last record is still to be written.
        self._unwritten = 0

    def complete_texts(self):
        return {text for text, _ in self._records[: -1 if self._unwritten else None]}

    def change(self):
        rng, records, path = self._rng, self._records, self.log.path
        kind = rng.choice(["append", "append", "half", "cut end", "cut start", "rewrite", "rotate"])
        self._unwritten = 0
        if kind == "cut end" and records:
            del records[rng.randrange(len(records)) :]
        elif kind == "cut start" and records:
            del records[: rng.randrange(len(records))]
        elif kind == "rewrite" and records:
            at, new = rng.randrange(len(records)), next(self._texts)
            old, written = records[at]
            records[at] = new, written.replace(old.encode(), new.encode())
        else:
            if kind == "rotate":
                path.rename(path.with_suffix(".old"))
                records.clear()
            for text in (next(self._texts) for _ in range(rng.randint(1, self._burst))):
                records.append((text, rng.choice([self.log.user, self.log.assistant])(text)))
            if kind == "half":
                last = records[-1][1]
                self._unwritten = len(last) - rng.randint(1, last.index(b"\n") - 1)
        content = self.log.header + b"".join(written for _, written in records)
        path.write_bytes(content[: len(content) - self._unwritten])
