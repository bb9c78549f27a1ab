# High variance. The network bends around single rows: train error falls far below the floor, and dev loss climbs.
# l2.yaml, l1.yaml, dropout.yaml and early_stopping.yaml each add one remedy to this file.
data:
  path: builtin:gaussians?rows=4200&noise=0.2&seed=1   # two clouds that overlap, so the floor is 20%
split:
  ratios: 1:20               # only 200 training rows, and a large dev set to see the damage
model:
  layers: [32, 32]
training:
  epochs: 600
  batch_size: full
  learning_rate: 0.03
  schedule: cosine
  eval_every: 20
early_stopping:
  patience: null
  restore_best: false
