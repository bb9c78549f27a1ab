"""BERT as a sentence model: a text's features are its tokens, pooled and scaled to length 1."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from .checkpoint import Checkpoint
from .pooling import POOLINGS, USUAL
from .transformer import Attention, Block, Dense, LayerNorm

MOST_TOKENS = 256  # where sentence-transformers cuts MiniLM's texts
_BATCH_TOKENS = 512
_LEAST_NORM = 1e-12


class TextEncoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        config = checkpoint.config
        self.width: int = config["hidden_size"]
        places = config["max_position_embeddings"]
        self._pool = POOLINGS[config.get("pooling", USUAL)]

        self._words = checkpoint.array("embeddings.word_embeddings.weight", None, self.width)
        positions = checkpoint.array("embeddings.position_embeddings.weight", places, self.width)
        first_sentence = checkpoint.array("embeddings.token_type_embeddings.weight", None, self.width)[0]
        self._positions = positions + first_sentence
        self._norm = LayerNorm.read(checkpoint, "embeddings.LayerNorm")
        self._blocks = [_read_block(checkpoint, f"encoder.layer.{n}") for n in range(config["num_hidden_layers"])]

        self._tokenizer = _read_tokenizer(checkpoint.tokenizer or "", min(MOST_TOKENS, places))
        if self._tokenizer.get_vocab_size() > len(self._words):
            raise InputError("Its tokenizer has more words than its weights, so they belong to different models.")
        if not self._token_ids(""):
            raise InputError("Its tokenizer does not add BERT's [CLS] and [SEP] to a text.")

    def features(self, texts: Iterable[str]) -> np.ndarray:
        """(n, width) float32."""
        batches = [self._encode(batch) for batch in _batches(map(self._token_ids, texts))]
        return np.concatenate(batches) if batches else np.empty((0, self.width), np.float32)

    def _token_ids(self, text: str) -> list[int]:
        # A lone surrogate, which JSON or a file name can hold, is not text to the tokenizer.
        return self._tokenizer.encode(text.encode(errors="replace").decode()).ids

    def _encode(self, batch: Sequence[list[int]]) -> np.ndarray:
        lengths = [len(ids) for ids in batch]
        places = np.concatenate([np.arange(length) for length in lengths])
        tokens = self._norm(self._words[np.concatenate(batch)] + self._positions[places])
        for block in self._blocks:
            tokens = block(tokens, lengths)
        pooled = self._pool(tokens, np.flatnonzero(places == 0))
        return pooled / np.maximum(np.linalg.norm(pooled, axis=1, keepdims=True), _LEAST_NORM)


def _batches(sequences: Iterable[list[int]]) -> Iterator[list[list[int]]]:
    """Of about the same number of tokens, however long the texts are."""
    batch, tokens = [], 0
    for ids in sequences:
        batch.append(ids)
        tokens += len(ids)
        if tokens >= _BATCH_TOKENS:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def _read_block(checkpoint: Checkpoint, name: str) -> Block:
    width = checkpoint.config["hidden_size"]
    output = Dense.read(checkpoint, f"{name}.attention.output.dense", width, width)
    expand = Dense.read(checkpoint, f"{name}.intermediate.dense", None, width)
    return Block(
        attention=Attention.read(checkpoint, f"{name}.attention.self", output),
        attention_norm=LayerNorm.read(checkpoint, f"{name}.attention.output.LayerNorm"),
        expand=expand,
        contract=Dense.read(checkpoint, f"{name}.output.dense", width, len(expand.bias)),
        mlp_norm=LayerNorm.read(checkpoint, f"{name}.output.LayerNorm"),
        norm_first=False,
    )


def _read_tokenizer(text: str, most_tokens: int) -> Any:
    try:
        import tokenizers
    except ImportError as error:  # not import_extra, whose advice would not help in an export
        raise InputError(
            f"The text encoder needs tokenizers, which did not import ({error}). Run: pip install tokenizers"
        ) from error
    # These are set in the JSON, which every version reads, because tokenizers 1.0 changed the methods for them.
    truncation = {"max_length": most_tokens, "strategy": "LongestFirst", "stride": 0, "direction": "Right"}
    try:
        settings = json.loads(text) | {"truncation": truncation, "padding": None}
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer  # needed from 1.0
    except Exception as error:  # before 1.0 it raises nothing narrower
        raise InputError(f"Its tokenizer.json is damaged ({error}).") from error
