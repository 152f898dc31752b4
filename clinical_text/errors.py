class TextError(Exception):
    """Something in the user's notes, annotations or lexicon that they can put right. Never quotes a note."""
