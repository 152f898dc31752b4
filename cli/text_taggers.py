from hetev.text.taggers import load_tagger  # noqa: F401
