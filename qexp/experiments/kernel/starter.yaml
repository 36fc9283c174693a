# A quantum kernel classifier, scored on held-out rows beside tuned classical models.
experiment: kernel
task: classification      # or regression
seed: 1

data:
  source: wine            # a CSV, TSV or xlsx file, or: moons, circles, iris, breast_cancer, digits
  # target: species       # the column to predict; a file needs one
  # ignore: [name, date]  # columns that are not features
  test_fraction: 0.25

model:
  feature_map: real       # or zz, or an OpenQASM 3 or QPY file
  kernel: fidelity        # or overlap, or projected
  qubits: auto            # 6 to 10; with more features than qubits, PCA keeps one component a qubit
  bandwidth: auto         # the factor from features to angles, chosen by cross-validation

training:
  regularisation: auto    # 1 / C for the SVM, lambda for ridge regression

backend:
  kind: builtin           # exact; add `shots: 1024` for shot noise, `device: fake_torino` for more
