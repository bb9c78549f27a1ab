# vanishing.yaml with batch norm, which rescales every layer's signal. The same twenty layers now learn.
data:
  path: builtin:moons
model:
  layers: [32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32]
  batch_norm: true
  initializer: he
  init_gain: 0.5
training:
  optimizer: sgd
  learning_rate: 0.01
  epochs: 30
