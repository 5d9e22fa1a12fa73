"""A shaft's speed with no keyphasor, and whether it is changing."""
