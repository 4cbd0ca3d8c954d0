"""The built-in measures of stories, one file for each. `story.audit` lists them."""
