"""Encoder plugins, which give word vectors."""

#: It is cased, as word types are here; it knows 104 languages; and it costs half of what BERT does.
DEFAULT_ENCODER = "distilbert/distilbert-base-multilingual-cased"
