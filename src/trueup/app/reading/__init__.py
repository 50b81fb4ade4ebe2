"""How stacks stand and what has happened to them. It is read from the store, and masked."""
