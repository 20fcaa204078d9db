"""Next-week lists: Basketry beside tuned peers, on the same weeks and users."""
