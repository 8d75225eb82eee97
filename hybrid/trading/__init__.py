"""Sizing, costs and the ledger. Knows nothing of learning."""
