"""What a label says of a comparison: genuine, impostor or an attack."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from menagerie_scale.io.arrow import decoded, values_of
from menagerie_scale.io.cells.ids import as_text
from menagerie_scale.io.table import BadCell

IMPOSTOR, GENUINE, ATTACK, UNKNOWN = range(4)

_WORDS = {
    GENUINE: "1 1.0 1,0 +1 true t yes y genuine gen g target tgt match mate mated same client "
    "positive pos authentic",
    IMPOSTOR: "0 0.0 0,0 -1 -1.0 false f no n impostor imposter imp i nontarget nonmatch nomatch "
    "mismatch nonmate nonmated different diff negative neg",
    ATTACK: "attack spoof",
}
_MEANINGS = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
_JOINERS = str.maketrans("", "", "-_ ")


def label_meaning(word: str) -> int:
    word = word.lower()
    return _MEANINGS.get(word[:1] + word[1:].translate(_JOINERS), UNKNOWN)


def classify(array: pa.Array, title: str, meaning: Callable[[str], int]) -> NDArray[np.int8]:
    """Judge each distinct value once. A null is judged as empty text."""
    if not pa.types.is_dictionary(array.type) or array.null_count:
        array = decoded(array)
        if pa.types.is_nested(array.type):
            array = as_text(array, title)
        array = array.dictionary_encode(null_encoding="encode")
    words = as_text(array.dictionary, title).to_pylist()
    meanings = np.array([meaning(word or "") for word in words], np.int8)
    return meanings.take(values_of(array.indices))


def read_labels(array: pa.Array, title: str) -> NDArray[np.int8]:
    labels = classify(array, title, label_meaning)
    if labels.max(initial=0) == UNKNOWN:
        row = int(labels.argmax())
        raise BadCell(
            row,
            f"the label {array[row].as_py()!r} in {title} is neither genuine nor impostor. Use "
            "those words, 1 and 0, true and false, or target and nontarget; or leave out --label.",
        )
    return labels


def require_same_labels(labels: NDArray[np.int8], cells: pa.Array) -> None:
    """`labels` are a key's, and `cells` those that came with the scores."""
    others = classify(cells, "the label", label_meaning)
    differs = (others != labels) & (others != UNKNOWN)
    if differs.any():
        row = int(differs.argmax())
        meaning = ("impostor", "genuine", "an attack")[labels[row]]
        raise BadCell(
            row,
            f"this trial is {meaning}, but the scores' own label for it is "
            f"{cells[row].as_py()!r}. Check that the key belongs to these scores, in their order "
            "if they have no ids. To go by the key, give --accept label_conflicts.",
        )


def names_an_attack(attack_type: str) -> bool:
    """Bob's CSV leaves the attack type of an honest probe empty."""
    return attack_type.lower() not in ("", "none", "nan", "na", "null")
