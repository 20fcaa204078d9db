name: corner_shop
version: "1.0.0"
profile: corner_shop

flags:
  send_anonymous_usage_stats: false

vars:
  # Each names the model or seed that stands in for one of Basketry's inputs.
  basketry_events: shop_order_lines
  basketry_products: shop_products
  basketry_recipe: shop_recipe

models:
  # Basketry has models called `orders`, `metrics` and the like. In a schema of their own they can't overwrite yours.
  basketry:
    +schema: basketry
