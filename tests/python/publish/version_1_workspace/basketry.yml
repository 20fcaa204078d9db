# Basketry's recipe for this workspace. Edit it and run again; docs/recipe.md lists every setting.
format_version: 1
task: next_period
input:
  events:
  - orders.csv
  columns:
    user_id: user_id
    product_id: product_id
    occurred_at: occurred_at
list_size: 5
training:
  rankers:
  - lightgbm
  test_periods: 1
  train_periods: 4
# rules:
#   blocked_products: []
#   blocked_categories: []
#   unsold_days: 90
# max_age_days: 2
