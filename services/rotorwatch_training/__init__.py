"""Training of the shipped models, and the papers as published."""
