"""The pages that people use. They call the same tools, as the same callers, as agents do."""
