# The paper's table 1, on snapshots of its three devices: D for continuous vectors.
experiment: neuron
task: discrepancy
backend: {kind: builtin, shots: 8192}
data: {vectors: continuous, count: 8}
sweep:
  backend.device: [fake_yorktown, fake_valencia, fake_vigo]
  model.synthesis: [blocks, hsgs, direct]
  seed: [1, 2, 3, 4, 5]
