"""Telling people and systems: routes, a durable queue that follows the audit trail, and the channels."""
