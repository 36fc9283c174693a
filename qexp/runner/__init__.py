"""One run: what identifies it, what it would cost, and carrying it out."""
