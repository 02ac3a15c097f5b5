"""The paper replaces pretrained embeddings with one-hot vectors.

DIORA has no unknown word, so the table covers the test words too. It has no special words.
"""

import numpy

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    size = session.job["vocabulary_size"]
    table = numpy.eye(size, dtype=numpy.float32), {str(word): word for word in range(size)}
    reader = session.module("diora.data.embeddings").EmbeddingsReader
    session.replace(reader, "get_embeddings", lambda *args: table)
