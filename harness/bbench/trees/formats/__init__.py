"""The files that users bring: plain text, CoNLL-U and trees."""
