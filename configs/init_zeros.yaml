# Initialisation, 1 of 3. With all weights at zero, every unit is the same and none ever learns.
data:
  path: builtin:circles      # the floor is 5%
training:
  optimizer: sgd
  learning_rate: 0.03
  epochs: 150
model:
  layers: [10, 5]
  initializer: zeros
