"""The edge agent: sources in, reports out."""
