# A blend of three rankers for each event type, with skip-gram embeddings. It needs the catboost extra.
format_version: 1
task: session
training:
  rankers: [catboost_ranker, catboost, lightgbm]
  extras: [embeddings]
