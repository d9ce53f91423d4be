"""Who is in the cluster: SWIM with Lifeguard. `machine` does no I/O; `driver` does it all."""
