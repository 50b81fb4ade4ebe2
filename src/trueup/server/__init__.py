"""What `trueup serve` says over the network."""
