"""What `menagerie errors` prints and writes."""
