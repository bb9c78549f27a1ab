"""The kinds of layer. A new one is a file here, and a line in LAYERS."""

from .conv import Conv
from .dense import Dense, ScaledDense
from .embeddings import BinEmbedding, CosineEmbedding
from .layer import Layer
from .normalised_dense import NormalisedDense, ScaledNormalisedDense

# By the name that a saved model uses.
LAYERS: dict[str, type[Layer]] = {
    "dense": Dense,
    "scaled_dense": ScaledDense,
    "normalised_dense": NormalisedDense,
    "scaled_normalised_dense": ScaledNormalisedDense,
    "conv": Conv,
    "bin_embedding": BinEmbedding,
    "cosine_embedding": CosineEmbedding,
}
