"""What is particular to memrefs in folders and their audits."""
