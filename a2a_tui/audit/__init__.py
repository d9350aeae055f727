"""Check a bus's whole history.

`scanning` notes what each commit did in a `ledger` that does not depend on whom this clone
trusts. `report` judges that by today's pins, every time.
"""
