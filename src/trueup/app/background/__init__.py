"""The daemon: its threads, its chores and its log."""
