name: r
seed: 0
data:
  path: ../requests.csv
  target: granted
  task: classification
  dev_path: null
  test_path: null
  sheet: []
  header: true
  drop: []
  weight: null
  categorical: []
  text: []
  tags: []
  missing:
    seats: [0]
  derived:
    each: cost/seats
  text_encoder: words
  encoding: utf-8
  decimal: auto
  date_order: auto
  max_levels: 4
  target_statistics: true
  image_size: null
  image_fit: stretch
  pretrained: null
  pretrained_side: 224
  color: auto
  normalize: standard
  bins: 0
  target_transform: none
split:
  ratios: [0.85, 0.15]
  seed: 0
  group: null
  group_trim: 0
  time: null
  folds: 1
  like: null
  train_dev: 0.0
forecast:
  horizon: null
  series: []
  season: auto
  known: []
  history: null
model:
  layers: [4]
  conv: []
  batch_norm: false
  embedding: none
  embedding_size: 4
  embedding_frequency: 0.1
  activation: relu
  initializer: he
  init_gain: 1.0
  zero_output: false
  input_scaling: 0.0
  weights: null
  loss: cross_entropy
  variants: []
  ensemble: 1
  trees: true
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
  epochs: 30
  batch_size: 128
  class_weight: null
  averaging: 0.0
  clip_norm: null
  eval_every: 1
  dtype: float32
  device: cpu
early_stopping:
  patience: 10
  min_delta: 0.0
  monitor: auto
  restore_best: true
metric:
  name: auto
  positive: null
  min_precision: null
  costs: null
  threshold: auto
diagnosis:
  bayes_error: null
