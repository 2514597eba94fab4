"""The record of a site, in SQLite or PostgreSQL: what was reported, planned and decided, one transaction a revision.

`schema`, `database`, `bulk`, `revisions` and `results` import no data frames, so that reading plans starts fast.
"""
