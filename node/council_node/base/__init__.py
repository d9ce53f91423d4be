"""What every layer uses and that knows nothing of the product's data.

That is the errors that callers see, the base of every result, limits, the clock, and the supervision of
background tasks. Start with `errors.py` and `model.py`.
"""
