# From 8x8 to 16x16: the image is encoded on 6 qubits, and the circuit has 8.
experiment: reconstruction
seed: 1
data:
  digits: [0]
  input_size: 8
  output_size: 16
model:
  generator: amplitude
