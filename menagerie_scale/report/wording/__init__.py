"""An audit in words and tables, shared by the terminal summary, the report and the notebook."""
