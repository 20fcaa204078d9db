"""Embeddings, rankers, calibration, basket selection and confidence intervals."""
