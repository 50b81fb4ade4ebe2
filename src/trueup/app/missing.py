"""The error for an address that names nothing."""

from trueup.model.errors import InputError


class NotFound(InputError):
    pass
