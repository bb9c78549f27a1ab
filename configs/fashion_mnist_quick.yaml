# Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) in ten epochs.
# The files are where Debian puts them: apt-get install dataset-fashion-mnist
data:
  path: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
  test_path: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
model:
  layers: [256, 128]
training:
  epochs: 10
  schedule: cosine
early_stopping:
  monitor: error
