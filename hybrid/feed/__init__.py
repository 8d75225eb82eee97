"""Feeding a trained learner its next bars, from sources that lag, fail and rewrite their past."""
