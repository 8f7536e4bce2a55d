"""Where a profile comes from: which body site, a mock community, or the reagents."""
