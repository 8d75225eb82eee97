"""Forecast with extreme learning machines, trade with a max-reward learner."""
