"""One file a verb, with its flags and its code. `cli/parser.py` has the table of verbs."""
