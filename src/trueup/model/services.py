"""The names by which the rest of Trueup knows services."""

SERVICE_TYPE = "Trueup::Service"
# A service on one of its nodes. No stack file may name it.
INSTANCE_TYPE = "Trueup::Service::Instance"
_ANNEX = "/services"


def services_of(stack: str) -> str:
    """The annex that holds the instances of a stack's services.

    There they are watched, and fail over, whatever run is open in the stack itself.
    """
    return stack + _ANNEX


def holds_services(stack: str) -> bool:
    return stack.endswith(_ANNEX)
