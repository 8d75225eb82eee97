"""Many runs on the same prices: comparing traders, and sweeping settings."""
