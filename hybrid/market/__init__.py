"""Bars from Yahoo and from files, checked, with dividends and splits."""
