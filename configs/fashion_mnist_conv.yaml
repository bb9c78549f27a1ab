# Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) with a small convolutional network, in under a minute.
# The files are where Debian puts them: apt-get install dataset-fashion-mnist
data:
  path: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
  test_path: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
split:
  ratios: [0.97, 0.03]
model:
  conv: [[24], [32, 32]]
  layers: []
  batch_norm: true
regularizer:
  keep_prob: 0.8
  weight_decay: 0.05
  label_smoothing: 0.1
training:
  epochs: 9
  optimizer: muon
  learning_rate: 0.008
  betas: [0.9, 0.99]
  schedule: cosine
  warmup: 0.1
early_stopping:
  patience: null
  restore_best: false        # the schedule ends at its best, and a small dev set would only add noise
