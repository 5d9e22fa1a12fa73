"""`rotorwatch demo`: a simulated plant, a real edge and the embedded cloud."""
