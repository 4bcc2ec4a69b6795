"""Forecasts of the number of posts that each event will have in the next hour."""
