experiment: kernel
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
task: classification
data:
  source: iris
  target: null
  features: null
  ignore: []
  count: 48
  noise: 0.1
  test_fraction: 0.25
  standardise: true
model:
  feature_map: real
  kernel: fidelity
  qubits: 4
  repetitions: 2
  bandwidth: auto
  gamma: 1.0
training:
  regularisation: auto
