"""Long, resumable work: the story store and the training grid."""
