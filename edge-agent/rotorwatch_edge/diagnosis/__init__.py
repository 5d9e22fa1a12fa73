"""From captures to stored reports."""
