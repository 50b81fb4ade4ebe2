"""A real OpenStack control plane on loopback, from Debian 12's packages. See docs/lab.md."""
