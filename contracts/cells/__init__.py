"""What a metadata cell says: maps, specimens, identifiers and the evidence they make."""
