# Initialisation, 2 of 3. Large random weights start confidently wrong: see the first cost. Learning is erratic.
data:
  path: builtin:circles      # the floor is 5%
training:
  optimizer: sgd
  learning_rate: 0.03
  epochs: 150
model:
  layers: [10, 5]
  initializer: normal
  init_gain: 10
