# The protocol of the published generate-and-rerank comparison on Instacart: the last order stands in for the cart
# and is never recommended, the whole next order is the truth, users have four or more earlier orders, and training
# and test users are disjoint. Copy this to WORKSPACE/basketry.yml, then: basketry run DOWNLOAD --out WORKSPACE
format_version: 1
task: next_basket
training:
  last_order_as_cart: true
  rankers: [lightgbm, xgboost]
  extras: [baselines, markov, rules]
