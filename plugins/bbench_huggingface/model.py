"""Loading a pretrained model, and reading its hidden states."""

import hashlib
import json
import shlex
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

from bbench import UsageError
from bbench_huggingface.pieces import Pieces, Window, windows

Sentences = Sequence[Sequence[str]]
#: These have no norm after their last layer, so the layers above the highest wanted can be left out.
SHORTENED = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert", "electra", "mpnet")
#: What changes the vectors of the same weights.
_SHAPING = (
    "model_type",
    "num_attention_heads",
    "is_decoder",
    "hidden_act",
    "activation",
    "layer_norm_eps",
    "rope_parameters",
)
_BATCH_PIECES = 1024
_UNKNOWN_SHARE = 0.01  # more unknown words than this are worth a note


def _load(kind: Any, source: str, **settings: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return kind.from_pretrained(source, trust_remote_code=False, **settings)
    except (OSError, ValueError, ImportError) as error:
        reason = str(error).strip().partition("\n")[0]
        if Path(source).exists() or source.startswith((".", "/")):
            raise UsageError(
                f"Cannot load a model from the folder {source}. It must hold what `save_pretrained` writes, "
                f"for both the model and its tokenizer. transformers says: {reason}"
            ) from None
        raise UsageError(
            f"Cannot load the model {source!r}. Check its name. With no network here, fetch it elsewhere "
            f"with `hf download {shlex.quote(source)} --local-dir model`, and give --encoder that folder. "
            f"transformers says: {reason}"
        ) from None


def _weights(source: str, **changes: int) -> Any:
    model, report = _load(
        transformers.AutoModel, source, dtype=torch.float32, output_loading_info=True, **changes
    )
    # transformers fills a missing weight with random numbers, and the vectors would then mean nothing.
    if missing := sorted(
        key for key in report["missing_keys"] if not key.startswith(("pooler.", "decoder."))
    ):
        raise UsageError(
            f"{source} lacks {len(missing)} of its weights, such as {missing[0]}. Use another model."
        )
    return (model.get_encoder() if model.config.is_encoder_decoder else model).eval().requires_grad_(False)


def _fingerprint(model: Any, tokenizer: Any) -> str:
    """Of the contents, so that a model is the same by name and in a folder, and a fine-tuned copy is not.

    Saved compressors hold it, so it leaves out what releases of transformers rename or add.
    """
    weights = (weight for name, weight in model.named_parameters() if not name.startswith("pooler."))
    parts = [
        sorted(hashlib.sha256(weight.contiguous().numpy()).hexdigest() for weight in weights),
        [getattr(model.config, key, None) or None for key in _SHAPING],
        sorted(tokenizer.get_vocab().items()),
        tokenizer("Ünïcode Case, 日本語 a1.")["input_ids"],
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class Pretrained:
    def __init__(self, source: str, device: str) -> None:
        folder = Path(source).expanduser()
        self._source, self.name = (
            (str(folder), folder.resolve().name) if folder.is_dir() else (source, source)
        )
        self._device = device
        model = _weights(self._source)
        tokenizer = _load(
            transformers.AutoTokenizer, self._source, add_prefix_space=True, split_special_tokens=True
        )
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # transformers makes an empty one up
            raise UsageError(f"{source} has no tokenizer. Add it with the tokenizer's `save_pretrained`.")
        self._pieces, self._kind = Pieces(tokenizer), model.config.model_type
        self.layers: int = model.config.num_hidden_layers
        # With no limit from the tokenizer, allow for the two positions that RoBERTa and its kin keep back.
        positions = getattr(model.config, "max_position_embeddings", 0)
        positions = positions if positions > 0 else 514
        limit = tokenizer.model_max_length if tokenizer.model_max_length <= positions else positions - 2
        self._room = limit - len(self._pieces.before) - len(self._pieces.after)
        self.fingerprint = f"{_fingerprint(model, tokenizer)}/{self._room}"
        self._loaded: tuple[int, Any] | None = None

    def check(self, sentences: Sentences) -> list[str]:
        split, notes = self._pieces.of(sentences), []
        if long := sum(sum(map(len, words)) > self._room for words in split):
            notes.append(
                f"Sentences of over {self._room} pieces, {long:,} in all, are read in overlapping windows."
            )
        unknown = [self._pieces.unknown in pieces for pieces in chain(*split)]
        if (share := sum(unknown) / len(unknown)) > _UNKNOWN_SHARE:
            notes.append(
                f"{share:.1%} of all words hold the model's unknown piece. Does it know this language?"
            )
        return notes

    def _model(self, top: int) -> Any:
        depth = max(top, 1) if self._kind in SHORTENED else self.layers
        if self._loaded is None or self._loaded[0] != depth:
            changes = {"num_hidden_layers": depth} if depth < self.layers else {}
            self._loaded = depth, _weights(self._source, **changes).to(self._device)
        return self._loaded[1]

    def _batches(self, texts: list[list[int]]) -> Iterator[list[int]]:
        batch: list[int] = []
        for at in sorted(range(len(texts)), key=lambda at: len(texts[at])):
            if batch and (len(batch) + 1) * len(texts[at]) > _BATCH_PIECES:
                yield batch
                batch = []
            batch.append(at)
        yield batch

    def _in_context(self, sentences: list[list[int]], layers: list[int]) -> list[Tensor]:
        """For each sentence, [layer, piece, size]."""
        model, before, after = self._model(max(layers)), self._pieces.before, self._pieces.after
        parts: list[tuple[int, Window]] = [
            (at, window) for at, ids in enumerate(sentences) for window in windows(len(ids), self._room)
        ]
        texts = [[*before, *sentences[at][window.start : window.end], *after] for at, window in parts]
        states: dict[int, Tensor] = {}
        padding = getattr(model.config, "pad_token_id", None) or 0
        for batch in self._batches(texts):
            longest = len(texts[batch[-1]])
            ids = torch.tensor([texts[at] + [padding] * (longest - len(texts[at])) for at in batch])
            mask = (torch.arange(longest) < torch.tensor([[len(texts[at])] for at in batch])).long()
            hidden = model(
                input_ids=ids.to(self._device),
                attention_mask=mask.to(self._device),
                output_hidden_states=True,
            ).hidden_states
            for at, own in zip(
                batch, torch.stack([hidden[layer] for layer in layers], dim=1).cpu(), strict=True
            ):
                window = parts[at][1]
                states[at] = own.narrow(
                    1, len(before) + window.first - window.start, window.last - window.first
                )
        joined: list[list[Tensor]] = [[] for _ in sentences]
        for at, (sentence, _) in enumerate(parts):
            joined[sentence].append(states[at])
        return [torch.cat(own, dim=1) for own in joined]

    @torch.no_grad()
    def encode(self, sentences: Sentences, layers: Sequence[int]) -> list[list[Tensor]]:
        """Layer 0 is the pieces' embeddings alone, with no position, so that it is context-free."""
        split = self._pieces.of(sentences)
        flat = [list(chain(*words)) for words in split]
        above = [layer for layer in layers if layer]
        states = self._in_context(flat, above) if above else [torch.empty(0)] * len(flat)
        embedding = self._model(max(layers)).get_input_embeddings()
        vectors = []
        for words, ids, own in zip(split, flat, states, strict=True):
            counts = torch.tensor([len(pieces) for pieces in words])
            by_layer = dict(zip(above, own, strict=True))
            if 0 in layers:
                by_layer[0] = embedding(torch.tensor(ids, device=self._device)).cpu()
            vectors.append(
                [torch.segment_reduce(by_layer[layer], "mean", lengths=counts) for layer in layers]
            )
        return vectors
