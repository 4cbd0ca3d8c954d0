"""Corpus and transcript readers, normalisers, word error rates and subset sampling."""
