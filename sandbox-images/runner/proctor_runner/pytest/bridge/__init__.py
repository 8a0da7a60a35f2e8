"""Lets tests in one process, the judge, use a submission in another, the subject. The judge trusts nothing it gets."""
