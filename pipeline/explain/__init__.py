"""Looking into an earlier run: `explain`, `diff` and `sql`."""
