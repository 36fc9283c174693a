# Recover a hidden sign vector by flipping signs on each mistake.
experiment: neuron
task: perceptron
seed: 1

data:
  positives: 5          # vectors that fire the hidden neuron
  negatives: 50

model:
  qubits: 2
  synthesis: hsgs

training:
  restarts: 59          # affinity is the mean over these
  steps: 50             # one training vector each
