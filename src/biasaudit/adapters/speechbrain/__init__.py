"""Train recognisers with SpeechBrain."""
