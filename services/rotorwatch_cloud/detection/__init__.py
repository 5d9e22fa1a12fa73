"""Detection: verdicts and silence become events, each the span of one condition on one point."""
