"""What the runs of a workspace show together: outcomes, experiment results, monitoring and comparisons."""
