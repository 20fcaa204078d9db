"""Audiences: the users most likely to buy a product for the first time."""
