"""Any Hugging Face encoder, by name or folder. A word's vector is the mean of its pieces'."""

from importlib.util import find_spec

from bbench import Encoder, EncoderRequest, UsageError, hookimpl

_VERSION = 1  # raise it when a change alters the vectors


@hookimpl
def bbench_encoder(request: EncoderRequest) -> Encoder:
    if not request.argument:
        raise UsageError("Name a model or a folder after `hf:`.")
    if find_spec("transformers") is None:
        raise UsageError(
            f"The encoder {request.argument} needs the `encoders` extra. In bbench's folder, run: "
            "pip install '.[encoders]'"
        )
    from bbench_huggingface.model import Pretrained

    model = Pretrained(request.argument, request.device)
    return Encoder(
        name=model.name,
        encode=model.encode,
        top_layer=model.layers,
        default_layer=(model.layers + 1) // 2,  # syntax is clearest about the middle
        identity=[_VERSION, model.fingerprint],
        check=model.check,
    )
