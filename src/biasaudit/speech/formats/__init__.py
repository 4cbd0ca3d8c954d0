"""One small reader per corpus or transcript format. Each yields a `Table` with an id column."""
