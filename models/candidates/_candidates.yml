models:
  - name: candidates
    description: >-
      One row per query and product that some source proposes. The column <source>_rank is its rank in that source.
    data_tests: [{basketry.grain: {arguments: {columns: [query_id, product_key]}}}]
    columns:
      - {name: query_id, description: '{{ doc("basketry", "query_id") }}'}
      - {name: product_key, description: '{{ doc("basketry", "product_key") }}'}
      - {name: votes, description: The number of sources that propose the product.}

  - name: source_quotas
    description: >-
      One row per active task and candidate source. Each of the workspace's own sources gets the quota of custom.
    data_tests: [{basketry.grain: {arguments: {columns: [task, source]}}}]
    columns:
      - {name: task, description: '{{ doc("basketry", "task") }}'}
      - {name: source, description: '{{ doc("basketry", "source") }}'}
      - {name: quota, description: '{{ doc("basketry", "quota") }}'}

  # An ablation removes a source's rank with the groups of the models that it reads. These read none with a group.
  - {name: source_rising, config: {meta: {group: product}}}
  - {name: source_viewed, config: {meta: {group: browsing}}}
  - {name: source_factorization, config: {meta: {group: embeddings}}}
