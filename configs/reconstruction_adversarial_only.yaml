# The paper's collapse. Without the pixel loss nothing ties an output to its input, and every
# input gives much the same zero: see `diversity` and figures/images.png.
experiment: reconstruction
seed: 1
data:
  digits: [0]
model:
  generator: amplitude
training:
  mse_weight: 0
  adversarial_weight: 1
  learning_rate: 0.001    # at the usual 0.03 the generator outruns the discriminator
