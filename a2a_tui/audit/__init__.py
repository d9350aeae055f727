"""Check a bus's whole history.

`commit_scanner` notes what each commit did in an index that does not depend on whom this clone
trusts. `report` judges that by today's pins, every time.
"""
