"""`python -m rotorwatch`."""

from rotorwatch.cli import main

main()
