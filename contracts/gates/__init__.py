"""pandera and Great Expectations: the contracts again, stated apart from the rules."""
