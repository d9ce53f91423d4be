"""Finding addresses. Start with `dialer`, which tries what `seeds` and `mdns` suggest. `listener` tracks ours."""
