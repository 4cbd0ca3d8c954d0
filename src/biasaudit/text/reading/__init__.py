"""Stories and books, from files to tables and paragraphs."""
