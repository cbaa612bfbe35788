"""Provider-neutral messages, the append-only log, and the view of it for one request."""
