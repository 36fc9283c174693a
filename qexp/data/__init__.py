"""Readers for tables, prices and images, and the bundled examples."""
