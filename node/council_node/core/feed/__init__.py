"""What is happening in the whole cluster, as one sequence of notices to wait on.

`reporter.py` makes notices of this node's event log, and the mesh adds those of the peers on the `topics.py` that
some subscriber wants. A notice holds no text, and `Sight.notice` decides who is told of it. A waiter subscribes,
reads, and then waits. After a `RESET` it reads again. Start with `feed.py`.
"""
