"""The training loop, optimisers, dense networks and the adversarial step."""
