"""The EER and DET curve beside the libraries that evaluators use for them."""
