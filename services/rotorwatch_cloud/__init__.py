"""The cloud: reports in; events, health, alerts and REST out."""
