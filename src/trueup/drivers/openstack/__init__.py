"""The OS::Nova, OS::Neutron and OS::Cinder types."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {}
