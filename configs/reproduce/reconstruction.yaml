# The paper's table 1 and figures 5 to 8: every generator and circuit, on zeros, ones and both.
# `classical` has no circuit, so its results under the two are the same.
experiment: reconstruction
sweep:
  data.digits: [[0], [1], [0, 1]]
  model.circuit: [1, 2]
  model.generator: [quantum, amplitude, angle, classical]
  seed: [1, 2, 3]
