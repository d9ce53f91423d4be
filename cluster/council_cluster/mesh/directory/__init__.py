"""Which node owns which public room. `machine` and `claims` do no I/O."""
