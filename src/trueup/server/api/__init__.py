"""The HTTP API. Routes only translate: what they do is in `trueup.app`."""
