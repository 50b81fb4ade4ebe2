"""Plans, decides and acts: the one loop behind every run."""
