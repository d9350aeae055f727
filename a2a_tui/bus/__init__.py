"""The bus: snapshots of its branch, the one transaction, and the checkout that shows it."""
