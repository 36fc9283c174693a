"""Quantum machine learning experiments, run from a YAML file."""
