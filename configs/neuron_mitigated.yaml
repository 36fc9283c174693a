# The shortest circuit, with readout correction. Simulated, on a snapshot of ibmq_vigo.
# `raw_discrepancy` is D from the same counts before the correction.
experiment: neuron
task: discrepancy
seed: 1

backend:
  kind: builtin
  device: fake_vigo
  shots: 8192
  mitigation: readout   # none | readout | zne

model:
  qubits: 2
  synthesis: direct
