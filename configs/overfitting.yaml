# High variance. The network memorises its 200 rows: train error reaches 0, and dev loss climbs.
# l2.yaml, l1.yaml, dropout.yaml and early_stopping.yaml each add one remedy to this file.
data:
  path: builtin:gaussians?rows=2200&noise=0.2&extra=3   # 2 useful inputs and 3 of pure noise; the floor is 20%
split:
  ratios: 1:10               # only 200 training rows, and a large dev set to see the damage
training:
  epochs: 300
  learning_rate: 0.003
early_stopping:
  patience: null
  restore_best: false
