"""From the user's columns to the table that is encoded: data.missing blanks cells, and data.derived adds columns."""
