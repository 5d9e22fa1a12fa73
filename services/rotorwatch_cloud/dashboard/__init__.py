"""The dashboard: static ES modules in `static/`, which use nothing but the public REST API."""
