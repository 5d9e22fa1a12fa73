"""The rotor paper (IACWGAN-GP), as published."""
