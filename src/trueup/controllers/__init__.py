"""Controllers write what is wanted and read what is. None calls a provider."""
