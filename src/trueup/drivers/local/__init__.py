"""Types that live on this machine."""

# Type name to "module:class". Importing this package imports none of them.
TYPES: dict[str, str] = {
    "Trueup::Command": "trueup.drivers.local.command:CommandDriver",
    "Trueup::File": "trueup.drivers.local.file:FileDriver",
    "Trueup::Process": "trueup.drivers.local.process:ProcessDriver",
    "Trueup::ResallocMachine": "trueup.drivers.local.resalloc:MachineDriver",
}
