"""Rotor faults: how the order spectrum changed, the discriminator that names it, and the vetoes."""
