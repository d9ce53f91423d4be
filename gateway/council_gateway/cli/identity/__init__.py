"""Which session a hook or a bridge belongs to. They are separate processes, and must give the same answer.

Each knows something: the id of a conversation, or the program's process (`origin`). `matching` (start there)
turns that into a session, which is kept in the data folder (`records`) because `/clear` changes the id and a
resume changes the process. They must agree on the name of its `repository` too.
"""
