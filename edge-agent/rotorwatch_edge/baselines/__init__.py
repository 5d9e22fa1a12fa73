"""Commissioning in place: learning baselines from live data, and keeping every profile a machine has had."""
