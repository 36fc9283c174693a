# Super-resolution of MNIST zeros from 4x4 to 8x8 by a hybrid GAN (Jiang and Wang 2024).
# Another generator brings its own depth and training settings: --set model.generator=quantum
experiment: reconstruction
seed: 1
data:
  source: mnist           # or your own: a folder of pictures, an .npz file or an IDX file
  # digits: [0]           # the default for mnist; of your own images, all are used
model:
  generator: amplitude    # quantum | amplitude | angle | classical
  circuit: 1              # 1: RY and CNOT rings; 2: RY and a CZ ring
training:
  epochs: 150
