"""What is happening in the whole cluster, as one sequence of notices to wait on."""
