# Tail risk of an equally weighted portfolio of AAPL and MSFT: a finer grid and a deeper circuit.
# Then: qexp sample results/copula_risk -n 100000 --out scenarios.csv
experiment: copula
seed: 1
model:
  kind: qcbm
  qubits: 4               # 16 cells an asset
  layers: 6
training:
  steps: 1000
  learning_rate: 0.05
