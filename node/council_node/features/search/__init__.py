"""Finding messages by their words and by their meaning.

FTS5 holds folded words and no copy of the text. Room, author and type are tokens in it, so they narrow the
match itself. The newest matches are ranked by BM25, with a word's length standing in for its rarity. FTS5's own
`bm25()` reads every match, cannot be compared between nodes, and depends on what private rooms hold.

Start at `operations.py`. `index.py` keeps the index, and `fusion.py` puts words and meaning on one scale.
"""
