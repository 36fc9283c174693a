# Four stocks on 12 qubits. `ks_statistic` is the worst pair's; pairs.csv has all six.
experiment: copula
seed: 1
data:
  columns: [AAPL, MSFT, JPM, XOM]
  # weights: [40, 30, 20, 10]   # omitted: equal
model:
  kind: qgan
  qubits: 3
  layers: 4
