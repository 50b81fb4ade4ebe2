"""Types that live on this machine."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {}
