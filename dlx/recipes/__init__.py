"""What `dlx init` writes, and why."""
