# Beyond the source: the default, cross-validated kernel beside an equally tuned RBF.
experiment: kernel
task: classification
sweep:
  data.source: [moons, iris, wine, breast_cancer]
  seed: [1, 2, 3, 4, 5]
