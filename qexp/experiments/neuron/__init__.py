"""The phase neuron of de Borba and Maziero (arXiv 2410.23373)."""
