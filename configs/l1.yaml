# overfitting.yaml with L1. Weights become exactly zero: the report lists the inputs that are left.
data:
  path: builtin:gaussians?rows=2200&noise=0.2&extra=3   # 2 useful inputs and 3 of pure noise; the floor is 20%
split:
  ratios: 1:10               # only 200 training rows, and a large dev set to see the damage
training:
  epochs: 300
  learning_rate: 0.003
regularizer:
  l1: 2
early_stopping:
  patience: null
  restore_best: false
