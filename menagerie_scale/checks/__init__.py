"""What kind of trial the scores are, and what is wrong with them."""
