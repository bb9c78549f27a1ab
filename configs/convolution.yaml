# A convolution uses the same few weights all over the image, so it learns more from few examples.
# The dense network that it beats: dlx train configs/convolution.yaml model.conv=[] model.layers=[64,64]
data:
  path: builtin:digits
split:
  ratios: 1:4                # few training images, and a large dev set to see the difference
model:
  conv: [[64, 64]]
  layers: []
  batch_norm: true
regularizer:
  keep_prob: 0.8
  label_smoothing: 0.1
training:
  epochs: 40
  batch_size: 32
  learning_rate: 0.01
  schedule: cosine
early_stopping:
  patience: null
  restore_best: false
