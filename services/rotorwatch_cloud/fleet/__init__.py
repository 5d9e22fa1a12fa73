"""Running a fleet: certificates and enrolment, edge containers, and overhauls.

`cli` and what it imports need only the `deploy` extra, so none of them may import the database.
"""
