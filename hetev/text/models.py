"""The text models and experiments by name. `hetev --help` imports this, so it imports nothing."""

_READING = ("encoding", "column")
_TAGGING = ("annotations", "preset", *_READING)
_LEARNING = (*_TAGGING, "lake", "notes", "vectors", "clusters", "no_word_features", "epochs", "resume")
_WORDS = ("lake", "notes", "size", "min_count", *_READING)

# Where each tagger's class is.
TAGGERS = {
    "dictionary": "clinical_text.tagging.dictionary:Dictionary",
    "crf": "clinical_text.tagging.crf:FeatureCRF",
    "bilstm-crf": "keras_models.text.tagger:BiLSTMCRF",
}
# The options of `hetev train` that act on each model, beside out, seed and overwrite.
TEXT_OPTIONS = {
    "word2vec": (*_WORDS, "epochs"),
    "brown": _WORDS,
    "dictionary": _TAGGING,
    "crf": (*_LEARNING, "pos"),
    "bilstm-crf": (*_LEARNING, "networks", "units", "learning_rate"),
}
TEXT_ABLATIONS = ("features", "learning-curve")
