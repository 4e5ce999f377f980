"""From the columns that --by names to a code for each row's value, for any pass."""
