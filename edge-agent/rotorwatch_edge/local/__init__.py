"""What an engineer beside the rack can see with no cloud: verdicts, backlog, metrics and health."""
