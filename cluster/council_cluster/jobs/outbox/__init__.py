"""Posts for an owner that is away. Start with `outbox`, which queues them. `sender` delivers them later."""
