"""`settle`: the questions that only the user can answer, and writing the answers down."""
