"""From a `Study` to its report: the answer, the notes, the sections and results.json.

Nothing here computes a statistic. `templates` lays out what the sections yield.
"""
