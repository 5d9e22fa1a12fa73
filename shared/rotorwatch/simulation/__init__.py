"""Simulated rotors, bearings and plants."""
