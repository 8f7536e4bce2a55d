"""What users declare: audit.toml and the study files, as models."""
