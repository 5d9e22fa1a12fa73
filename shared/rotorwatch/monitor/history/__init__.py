"""All that needs more than one record. It is the only part of the diagnosis with state."""
