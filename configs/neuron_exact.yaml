# neuron_ibm.yaml with no noise and no shots, so that D is rounding error alone.
experiment: neuron
task: discrepancy
seed: 1

data:
  vectors: continuous
  count: 8

model:
  qubits: 2
  synthesis: hsgs
