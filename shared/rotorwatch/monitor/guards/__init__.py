"""Levels against limits. A guard needs no baseline, speed or model."""
