"""How well rotor faults are named. Everything goes through commission, Monitor and History."""
