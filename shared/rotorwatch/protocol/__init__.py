"""What edge and cloud say to each other over MQTT."""
