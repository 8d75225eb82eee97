"""Features, extreme learning machines and their ensemble. Knows nothing of trading."""
