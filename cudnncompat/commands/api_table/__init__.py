"""`api-table`: makes a library's API tables from the headers of its releases."""
