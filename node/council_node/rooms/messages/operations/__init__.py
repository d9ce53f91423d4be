"""The tools and steps that post, read, edit, move and delete messages. Start with `post.py`."""
