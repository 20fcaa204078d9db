# The reorder list, with a linear model, a neural network and a bagged stack beside the trees.
format_version: 1
task: next_basket
training:
  rankers: [lightgbm, xgboost, logistic, neural, stack]
