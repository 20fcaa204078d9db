"""Each module here is a section of the page. A section without cards is omitted.

A module defines `TITLE`, `POSITION` (sections are sorted by it) and one or both of:

- `generate_cards(data: ReportData) -> Iterator[Card]`, called once;
- `generate_task_cards(task: TaskResults) -> Iterator[Card]`, called for each task that has lists. Its cards are
  captioned with the task and the date of the training.

A run without lists, which is the task forecast alone, shows only the modules that set `NEEDS_LISTS = False`.
"""
