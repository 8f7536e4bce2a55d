"""What holds a project to its word: the lock, the ledger and the claims."""
