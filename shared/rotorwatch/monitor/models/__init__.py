"""The shipped networks, and running them."""
