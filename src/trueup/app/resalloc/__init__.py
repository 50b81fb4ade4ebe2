"""Standing in for resalloc: its configuration, and its database."""
