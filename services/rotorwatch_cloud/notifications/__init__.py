"""Telling people: routes, a durable queue that follows the audit trail, and delivery through Apprise."""
