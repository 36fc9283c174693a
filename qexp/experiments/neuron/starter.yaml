# A phase neuron: how far is a device's output from the formula's?
# Run it: qexp run neuron.yaml
experiment: neuron
task: discrepancy       # discrepancy | perceptron | sigmoid | classify
seed: 1

backend:
  kind: builtin         # builtin | aer | ibm
  device: fake_vigo     # a calibration snapshot, simulated here; remove this line for no noise
  shots: 8192           # remove this line for exact probabilities

model:
  qubits: 2             # N, for vectors of 2^N phases
  synthesis: direct     # blocks | hsgs | direct

# To run a grid and compare its points:
# sweep:
#   model.synthesis: [blocks, hsgs, direct]
#   seed: [1, 2, 3, 4, 5]
