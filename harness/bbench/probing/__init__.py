"""Two tests of word vectors: probe selectivity and the information bottleneck.

    treebank -> encoder -> cached vectors -> trials -> tables and figures

Nothing in the branching benchmark imports this package.
"""
