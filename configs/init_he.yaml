# Initialisation, 3 of 3. He's variance of 2/fan_in suits ReLU, and the same network reaches the floor.
data:
  path: builtin:circles      # the floor is 5%
training:
  optimizer: sgd
  learning_rate: 0.03
  epochs: 150
model:
  layers: [10, 5]
  initializer: he
