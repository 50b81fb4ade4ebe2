"""Plain data, phases, errors and the driver interface. Nothing here does I/O."""
