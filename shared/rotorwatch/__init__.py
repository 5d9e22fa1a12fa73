"""The Rotorwatch library: signals, the plant schema and the one diagnosis path."""
