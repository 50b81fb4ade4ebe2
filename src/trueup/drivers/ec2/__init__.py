"""The AWS::EC2 types."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {}
