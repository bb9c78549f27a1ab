# Twenty layers that each halve the signal: almost no gradient reaches the first. See plots/layer_health.png.
# Mend it: dlx train configs/vanishing.yaml model.init_gain=1
data:
  path: builtin:moons
model:
  layers: [32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32, 32]
  initializer: he
  init_gain: 0.5
training:
  optimizer: sgd
  learning_rate: 0.01
  epochs: 30
