"""Offline fitting of the shipped word table. Nothing here is installed with the product."""
