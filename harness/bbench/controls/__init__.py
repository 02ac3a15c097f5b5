"""Two controls for word vectors: probe selectivity and the information bottleneck.

    treebank -> encoder -> cached vectors -> trials -> tables and figures

Nothing in the branching benchmark imports this package.
"""

#: It is cased, as word types are here; it knows 104 languages; and it costs half of what BERT does.
DEFAULT_ENCODER = "distilbert/distilbert-base-multilingual-cased"
