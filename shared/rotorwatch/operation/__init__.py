"""What every long-running process needs: logs, metrics and health over HTTP, and a clean shutdown."""
