"""What a server adds to the use cases: callers, their uploads, and doing things once."""
