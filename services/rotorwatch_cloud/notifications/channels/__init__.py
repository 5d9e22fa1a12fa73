"""The ways out. Each takes a `Message` and returns an `Outcome` that holds no secret."""
