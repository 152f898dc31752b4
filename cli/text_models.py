"""The text models by name. `hetev --help` imports this, so it imports nothing."""

TAGGERS = {
    "dictionary": "clinical_text.tagging.dictionary:Dictionary",
    "crf": "clinical_text.tagging.crf:FeatureCRF",
    "bilstm-crf": "keras_models.text.tagger:BiLSTMCRF",
}
_TAGGING = ("annotations", "preset")
_WORDS = ("notes", "vectors", "clusters", "no_word_features")
# The options of `hetev train` that each reads, beside those of every model.
TEXT_OPTIONS = {
    "word2vec": ("notes", "size", "min_count", "epochs"),
    "brown": ("notes", "size", "min_count"),
    "dictionary": _TAGGING,
    "crf": (*_TAGGING, *_WORDS, "pos", "epochs"),
    "bilstm-crf": (*_TAGGING, *_WORDS, "epochs", "networks", "units", "learning_rate"),
}
