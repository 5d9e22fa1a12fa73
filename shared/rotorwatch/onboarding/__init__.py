"""Bringing a plant on: from an instrument list to a plant file, and checking one."""
