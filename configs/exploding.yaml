# Twenty layers that each double the signal: the loss overflows, and the run ends with exit status 1.
# Mend it: dlx train configs/exploding.yaml model.init_gain=1
data:
  path: builtin:moons
model:
  layers: [32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32]
  initializer: he
  init_gain: 2
training:
  optimizer: sgd
  learning_rate: 0.01
  epochs: 30
