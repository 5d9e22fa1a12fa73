"""Alembic revisions, which `store.migrate` applies at every start."""
