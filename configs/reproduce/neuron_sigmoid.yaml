# The paper's figures 5 to 7: the sigmoid's cost, with no noise and on snapshots of its two devices.
experiment: neuron
task: sigmoid
backend: {kind: builtin, shots: 1024}
data: {count: 50}
model: {synthesis: hsgs}
training: {starts: 16, steps: 5000}
sweep:
  backend.device: [null, fake_santiago, fake_yorktown]
  seed: [1, 2, 3, 4, 5]
