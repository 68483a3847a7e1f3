"""Embeddings from a protein language model. It needs the package transformers."""

from collections.abc import Iterable
from itertools import groupby

import numpy as np
import torch
from numpy.typing import NDArray


def embedding_width(name: str) -> int:
    from transformers import AutoConfig

    return int(AutoConfig.from_pretrained(name).hidden_size)


@torch.no_grad()
def embed(name: str, sequences: Iterable[str], device: str) -> dict[str, NDArray[np.float16]]:
    """By sequence, the last layer's state at each residue."""
    from transformers import AutoModel, AutoTokenizer

    tokeniser = AutoTokenizer.from_pretrained(name)
    model = AutoModel.from_pretrained(name, dtype=torch.float32).to(device).eval()
    found: dict[str, NDArray[np.float16]] = {}
    for _, group in groupby(sorted(sequences, key=lambda letters: (len(letters), letters)), len):
        alike = list(group)
        tokens = torch.tensor([tokeniser.convert_tokens_to_ids(["<cls>", *one, "<eos>"]) for one in alike])
        states = model(input_ids=tokens.to(device)).last_hidden_state[:, 1:-1]
        found.update(zip(alike, states.half().cpu().numpy(), strict=True))
    return found
