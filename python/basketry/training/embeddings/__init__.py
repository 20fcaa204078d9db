"""Vectors for products and users, fitted for each snapshot."""
