models:
  - name: report_cohorts
    description: >-
      The share of each month's new users who ordered in each later month. Empty unless the orders are dated, and ten
      users began in one complete month that another follows.
    columns:
      - {name: cohort, description: The month of the users' first order.}
      - {name: months_later, description: The months from the cohort's month to the one measured.}
      - {name: users, description: The number of users in the cohort.}
      - {name: retention, description: The share of them who ordered in that month.}
