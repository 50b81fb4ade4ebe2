"""A small detached process that does for many scripts what `wrapper.sh` does for one.

A wrapper costs several times what a quick script does, so on this machine the scripts that have a
deadline share a supervisor. It outlives the worker that started it, ends with the last of its
scripts, and leaves the same files in a run's folder. It imports only the standard library and
`masking`, so that it starts quickly and stays small.
"""
