"""The task forecast: each known user's probability of an order, and expected spend."""
