"""Spread work over a Slurm cluster, as job arrays whose results come back through the cache."""
