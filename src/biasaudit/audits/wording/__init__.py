"""The one writer of sentences, captions and methods, from an `Answer` or a `Result`."""
