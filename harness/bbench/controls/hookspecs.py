"""The hook of an encoder plugin; docs/encoders.md has the reference."""

from bbench.encoder import Encoder, EncoderRequest
from bbench.hookspecs import hookspec


@hookspec(firstresult=True)
def bbench_encoder(request: EncoderRequest) -> Encoder | None:
    """Give the encoder that the request names."""
