models:
  - name: name_affinity
    description: >-
      One row per profile and product that is similar to one of the user's main products. A similarity is the cosine
      of two products' TF-IDF weights.
    columns:
      - name: similar_frequency
        description: The sum of the squared similarities, each times the decayed frequency of the user's product.
      - {name: similarity_max, description: The highest similarity.}
      - name: recent_similarity_max
        description: The highest similarity, with a half-life of 60 days from the last purchase.
      - {name: source_score, description: "similar_frequency times the product's relative demand. Not a feature."}
