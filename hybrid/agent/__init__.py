"""Temporal-difference rules, the discretized state and the trader."""
