"""From a reader's records, and what the user adds, to captures of a machine."""
