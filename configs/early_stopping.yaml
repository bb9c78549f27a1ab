# overfitting.yaml with early stopping. Training ends soon after dev loss turns, and the best epoch is kept.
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
  eval_every: 2
early_stopping:
  patience: 10
