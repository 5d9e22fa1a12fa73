"""Alerts after ISA-18.2: what people work on, reconciled to what the services found, and never deleted."""
