"""A fast model: a student on word pieces, which learns the soft labels of an embedded sample."""
