"""`bbench symmetry`: choosing the sentences, running `mirroring` on each engine, and saying what it found."""
