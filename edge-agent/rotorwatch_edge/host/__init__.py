"""The computer that the edge runs on: its clock, its disk, and the trouble that it reports."""
