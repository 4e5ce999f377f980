"""An audit for people to read: the terminal summary, report.html and the plots."""
