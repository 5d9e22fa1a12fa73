"""What Rotorwatch says of a machine: readings, the catalogue of faults, and their wording."""
