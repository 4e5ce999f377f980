"""The false matches and false non-matches themselves, from the sources of an audit."""
