"""The built-in measures of speech, one file for each. `speech.audit` lists them."""
