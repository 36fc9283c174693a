experiment: reconstruction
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
data:
  source: mnist
  digits:
  - 0
  labels: null
  count: 30
  test_fraction: 0.2
  input_size: 4
  output_size: 8
model:
  generator: amplitude
  circuit: 1
  layers: 2
  dense_layers: 3
training:
  epochs: 10
  batch_size: 64
  learning_rate: 0.03
  weight_decay: 0.03
  mse_weight: 1.0
  adversarial_weight: 0.001
  discriminator_rate: 0.0001
  gradient: auto
