"""`train` and `predict`: the project's model as a file of plain numbers, and scoring with it."""
