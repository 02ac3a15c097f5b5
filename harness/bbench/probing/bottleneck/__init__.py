"""The variational information bottleneck for word vectors (Li and Eisner 2019)."""
