# One thresholded neuron tells handwritten 3s from 8s, beside classical baselines.
experiment: neuron
task: classify
seed: 1

data:
  source: digits        # or your own table, with its label column: {source: my.csv, target: label}
  classes: ["3", "8"]   # remove this line for every class, with a neuron each

model:
  qubits: 4             # 16 phases: 15 principal components and a reference
  synthesis: direct
