experiment: copula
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
  source: bundled
  columns:
  - AAPL
  - MSFT
  start: '2018-01-01'
  end: '2018-12-31'
  backtest: 0.2
  weights: null
  values: auto
  price_column: null
  date_format: null
  splits: auto
model:
  kind: qcbm
  qubits: auto
  layers: auto
  marginals: ranks
  low_bits: smooth
training:
  steps: 40
  starts: 1
  optimiser: adam
  learning_rate: 0.15
  discriminator_rate: null
  discriminator_steps: 3
  gradient: auto
  perturbation: 0.1
  inner_steps: 1
