# Learn how daily returns move together. Run it with: qexp run copula.yaml
# Then draw scenarios with: qexp sample results/copula -n 100000 --out scenarios.csv
experiment: copula
seed: 1

backend:
  kind: builtin           # builtin | aer | ibm
  # device: fake_torino   # a calibration snapshot adds its noise
  # shots: 1024           # omitted: exact probabilities

data:
  source: bundled         # or your prices: a table, a folder of downloads, or [a.csv, b.csv]
  # columns: [AAPL, MSFT] # omitted: all of your assets, or these two of the bundled six
  # start: 2010-01-01
  # end: 2018-12-31       # later days are held out; with none, the last 20% get a backtest
  # weights: [60, 40]     # the portfolio for VaR and ES; omitted: equal

model:
  kind: qgan              # qgan | qcbm | gan (classical)
  qubits: auto            # per asset: 3 for up to six assets, else 2
  layers: auto            # 1 for two assets, else 4
  marginals: ranks        # ranks | gaussian | student
