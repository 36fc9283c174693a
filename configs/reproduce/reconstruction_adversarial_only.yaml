# The paper's figure 9: the adversarial loss alone, on zeros, ones and both.
experiment: reconstruction
training:
  mse_weight: 0
  adversarial_weight: 1
  learning_rate: 0.001
sweep:
  data.digits: [[0], [1], [0, 1]]
  seed: [1, 2, 3]
