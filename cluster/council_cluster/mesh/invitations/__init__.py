"""Invitations: tokens that hold no cookie, and that the node which made them exchanges for it.

`ledger` is the issuer's list of them, `issuer` answers the exchange and `joiner` asks for it.
"""
