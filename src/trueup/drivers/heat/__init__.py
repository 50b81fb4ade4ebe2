"""The OS::Heat types that exist only as their records."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {}
