"""qexp beside its peers: `make bench`, or `make bench ONLY="gradient noisy"`."""
