"""The cache as a whole: who is using it, what killed runs left in it, and pruning."""
