"""Train the shipped networks. docs/training.md is the manual."""
