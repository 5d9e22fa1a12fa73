"""Reports on disk until the cloud has receipted them."""
