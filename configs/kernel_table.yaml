# Classify a table. Scaling, PCA, bandwidth and regularisation are all settled on the training rows.
# For your own data, give your CSV, TSV or xlsx file as the source, and name its target column.
experiment: kernel
task: classification
data:
  source: breast_cancer
  # target: diagnosis
