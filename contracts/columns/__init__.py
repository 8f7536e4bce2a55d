"""What each metadata column is, declared or not."""
