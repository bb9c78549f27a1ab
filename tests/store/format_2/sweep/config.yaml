name: customers
seed: 0
data:
  path: ../customers.csv
  target: churned
  task: auto
  dev_path: null
  test_path: null
  sheet: []
  header: true
  drop: []
  categorical: []
  encoding: utf-8
  decimal: auto
  date_order: auto
  max_levels: 100
  image_size: null
  color: auto
  normalize: standard
  bins: 0
split:
  ratios: auto
  seed: 0
  group: null
  time: null
  like: null
  train_dev: auto
model:
  layers: [4]
  activation: relu
  initializer: auto
  init_gain: 1.0
  zero_output: false
  input_scaling: 0.0
  weights: null
  loss: auto
  ensemble: 1
  min_prediction: null
regularizer:
  l1: 0.0
  l2: 0.0
  keep_prob: 1.0
  weight_decay: 0.0
  label_smoothing: 0.0
  augment:
    flip: null
    rotate: 0.0
    shear: 0.0
    shift: 0.0
    crop: 0.0
    zoom: 0.0
    distort: 0.0
    rgb_shift: 0.0
    pca_color: 0.0
    noise: 0.0
training:
  optimizer: adam
  learning_rate: 0.02
  betas: [0.9, 0.999]
  schedule: constant
  step_every: 10
  step_factor: 0.5
  warmup: 0.0
  epochs: 8
  batch_size: 32
  class_weight: null
  clip_norm: null
  eval_every: 1
  dtype: float32
  device: cpu
early_stopping:
  patience: 10
  min_delta: 0.0
  monitor: loss
  restore_best: true
diagnosis:
  bayes_error: null
