"""The records, a family to a file. Each module has a list `RECORDS`, and is found without being named anywhere."""
