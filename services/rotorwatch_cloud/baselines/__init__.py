"""What people decide about machines' baselines, and telling the edges."""
