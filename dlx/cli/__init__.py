"""The commands and their rendering. The work itself is in dlx.workflows, which is imported only when needed."""
