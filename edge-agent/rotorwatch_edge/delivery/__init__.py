"""The outbox, and sending it until every message is receipted."""
