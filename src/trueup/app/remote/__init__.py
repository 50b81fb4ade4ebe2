"""The client of a server: what TRUEUP_SERVER puts in the store's place."""
