# The usual split on H&M: train on two weeks, stop early on the next, refit on all three, and test on the fourth.
# The competition rewards a second colour of one product, so the backtest allows it too.
format_version: 1
task: next_period
list_size: 12
rules:
  one_per_variant_group: false
training:
  train_periods: 2
  test_periods: 1
  refit_for_test: true
  extras: [baselines, neighbours]
