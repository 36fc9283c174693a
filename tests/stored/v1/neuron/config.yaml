experiment: neuron
seed: 1
backend:
  kind: builtin
  device: null
  shots: null
  mitigation: none
  twirling: false
  dynamical_decoupling: false
  instance: null
  budget_seconds: 60.0
task: classify
data:
  vectors: continuous
  count: null
  positives: null
  negatives: null
  source: iris
  target: null
  features: null
  ignore: null
  classes: null
  test_fraction: 0.25
model:
  qubits: 3
  synthesis: direct
training:
  steps: 60
  restarts: null
  starts: null
  optimiser: adam
  learning_rate: 0.05
  gradient: auto
  tolerance: null
  batch_size: 128
