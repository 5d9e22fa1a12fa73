"""The papers as published. These bypass `Monitor`."""
