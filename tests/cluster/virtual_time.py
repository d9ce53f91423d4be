"""An event loop on a fake clock, with no threads, whose tasks belong to processes that can crash."""

import asyncio
import gc
import itertools
import selectors
from contextvars import ContextVar, copy_context

current_process = ContextVar("current_process", default=None)


class Process:
    """One run of a node. Once it has crashed, none of its work reaches the disk or the network."""

    def __init__(self, name):
        self.name = name
        self.crashed = False
        self.tasks = {}  # Ordered, unlike a set.
        self.open_files = []

    def spawn(self, work):
        context = copy_context()
        context.run(current_process.set, self)
        return context.run(asyncio.create_task, work)

    def require_running(self):
        if self.crashed:
            raise asyncio.CancelledError

    def crash(self):
        self.crashed = True
        for close in self.open_files:
            close()
        for task in self.tasks:
            task.cancel()


class _Skipping(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "Every task is waiting for another"
        self.now += timeout
        return []


class _Task(asyncio.Task):
    """asyncio and the product keep tasks in sets, whose order would otherwise depend on memory addresses."""

    def __init__(self, number, coro, **options):
        self._number = number
        super().__init__(coro, **options)

    def __hash__(self):
        return self._number


class VirtualLoop(asyncio.SelectorEventLoop):
    """Where a real loop would sleep, this one moves its clock."""

    def __init__(self):
        self._clock = _Skipping()
        self._numbers = itertools.count()
        super().__init__(self._clock)

    def time(self):
        return self._clock.now

    def run_forever(self):
        # The collector closes abandoned generators, at moments that depend on all that the process did before.
        gc.disable()
        try:
            super().run_forever()
        finally:
            gc.enable()

    def create_task(self, coro, **options):
        task = _Task(next(self._numbers), coro, loop=self, **options)
        if process := current_process.get():
            process.tasks[task] = None
            task.add_done_callback(process.tasks.pop)
            if process.crashed:
                task.cancel()
        return task

    async def run_in_executor(self, executor, func, *args):
        await asyncio.sleep(0)
        if process := current_process.get():
            process.require_running()
        return func(*args)
