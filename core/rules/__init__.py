"""Rules in the user's own words: reading them, finding them in the truth, and keeping them."""
