"""`council hook`: tells an agent, through its program's hooks, that messages wait.

`run` (start there) answers one event. A session's first hook also starts its `watcher`, which follows the inbox
for as long as the session lasts, so that between tool calls `quick` can answer from a file. `waking` starts a
turn in an idle session. For claims, `edits` stops an edit of another session's file, and `work` keeps its own.
None of them starts a node or marks anything as read.

Hooks run all the time, so `council` starts them before typer, and they import no more than they must.
"""
