"""Super-resolution of small images by a GAN with a quantum, hybrid or classical generator."""
