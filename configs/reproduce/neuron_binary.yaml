# The paper's table 2, on snapshots of its three devices: D for all 16 sign vectors.
experiment: neuron
task: discrepancy
backend: {kind: builtin, shots: 8192}
data: {vectors: binary, count: 16}
sweep:
  backend.device: [fake_yorktown, fake_valencia, fake_vigo]
  model.synthesis: [blocks, hsgs, direct]
  seed: [1, 2, 3]
