# Recover three hidden phases by gradient descent.
experiment: neuron
task: sigmoid
seed: 1

data:
  count: 200            # training inputs

model:
  qubits: 2
  synthesis: hsgs

training:
  learning_rate: 0.1
  tolerance: 1e-3       # stop below this cost
  steps: 20000          # or after this many steps
