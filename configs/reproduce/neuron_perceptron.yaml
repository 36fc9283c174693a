# The paper's figure 4: the perceptron's affinity, with no noise and on a snapshot of ibmq_vigo.
experiment: neuron
task: perceptron
backend: {kind: builtin, shots: 8192}
model: {synthesis: hsgs}
sweep:
  backend.device: [null, fake_vigo]
  seed: [1, 2, 3]
