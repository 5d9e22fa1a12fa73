"""Diagnosis: a machine's events become one conclusion, with its place and its rivals."""
