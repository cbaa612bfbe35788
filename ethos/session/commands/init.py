"""`/init`: the model drafts the workspace's AGENTS.md."""
