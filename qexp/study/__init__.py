"""What `qexp run` does: finding each config its folder, and its points their workers."""
