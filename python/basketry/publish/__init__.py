"""Storing and publishing runs: the staging area, run history, guards and exports."""
