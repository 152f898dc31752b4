"""The text models by name. `hetev --help` imports this, so it imports nothing."""

_TAGGING = ("annotations", "preset")
_LEARNING = (*_TAGGING, "notes", "vectors", "clusters", "no_word_features", "epochs")

# Each tagger's class, and the options of `hetev train` that it reads, beside those of every model.
TAGGERS = {
    "dictionary": ("clinical_text.tagging.dictionary:Dictionary", _TAGGING),
    "crf": ("clinical_text.tagging.crf:FeatureCRF", (*_LEARNING, "pos")),
    "bilstm-crf": ("keras_models.text.tagger:BiLSTMCRF", (*_LEARNING, "networks", "units", "learning_rate")),
}
TEXT_OPTIONS = {
    "word2vec": ("notes", "size", "min_count", "epochs"),
    "brown": ("notes", "size", "min_count"),
    **{name: options for name, (_, options) in TAGGERS.items()},
}
