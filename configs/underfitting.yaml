# High bias. Two hidden units cannot follow a spiral: train and dev error are both far above the 5% floor.
# Mend it: dlx train configs/underfitting.yaml model.layers=[64,64]
data:
  path: builtin:spirals
model:
  layers: [2]
training:
  learning_rate: 0.01
