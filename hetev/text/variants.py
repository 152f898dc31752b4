"""The taggers that the AMI paper's experiments compare, each a row of its tables."""

from typing import NamedTuple

CLINICAL, GENERAL = "clinical", "general"


class Variant(NamedTuple):
    name: str
    model: str = "crf"
    preset: str = "paper"
    pos: bool = False
    clusters: int = 0
    vectors: bool = False
    origin: str = CLINICAL  # of the text that its word features learn from
    rules: bool = False


VARIANTS = {
    "dictionary": Variant("Dictionary look-up", "dictionary"),
    "crf": Variant("Basic CRF"),
    "pos": Variant("Basic CRF + POS", pos=True),
    "brown-100": Variant("Basic CRF + 100 clinical clusters", clusters=100),
    "brown-1000": Variant("Basic CRF + 1,000 clinical clusters", clusters=1000),
    "vectors": Variant("Basic CRF + clinical vectors", vectors=True),
    "general-brown-100": Variant("Basic CRF + 100 general clusters", clusters=100, origin=GENERAL),
    "general-brown-1000": Variant("Basic CRF + 1,000 general clusters", clusters=1000, origin=GENERAL),
    "general-vectors": Variant("Basic CRF + general vectors", vectors=True, origin=GENERAL),
    "default-crf": Variant("crf, without the AMI rules", "crf", "default", clusters=1000, vectors=True),
    "rules-crf": Variant("crf + the AMI rules' tags", "crf", "default", clusters=1000, vectors=True, rules=True),
    "bilstm-crf": Variant("bilstm-crf, with its defaults", "bilstm-crf", "default", clusters=1000, vectors=True),
}


def options_read_by(variant: Variant) -> set[str]:
    """Those options of `hetev ablate` that act on some rows only."""
    prefix = "general_" if variant.origin == GENERAL else ""
    names = set()
    if variant.vectors:
        names.add(f"{prefix}vectors")
    if variant.clusters == 1000:
        names.add(f"{prefix}clusters")
    if variant.origin == GENERAL:
        names.add("general")
    if variant.model == "bilstm-crf":
        names |= {"epochs", "networks"}
    return names
