"""Quantum kernel methods: kernel ridge regression and support vector classification."""
