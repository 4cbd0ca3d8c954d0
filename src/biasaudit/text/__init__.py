"""Stories, characters, gender, matching, topics, lexicons and semantic axes."""
