# Does the sigmoid neuron learn under noise? The paper's circuit, inputs and learning rate, with
# parameter-shift gradients from shots. Simulated, on a snapshot of ibmq_santiago.
experiment: neuron
task: sigmoid
seed: 1

backend:
  kind: builtin
  device: fake_santiago # the paper's other device: fake_yorktown
  shots: 1024

data:
  count: 50

model:
  qubits: 2
  synthesis: hsgs

training:
  starts: 16            # descend from the best of these: 50 inputs leave false minima
  learning_rate: 0.1
  steps: 5000           # the paper could afford 10 on this device
