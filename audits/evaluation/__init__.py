"""Who trains and who is scored, the guard, and what is measured on the scores."""
