import pytest

from clinical_text.words.features import has_gensim

needs_gensim = pytest.mark.skipif(not has_gensim(), reason="gensim does not install on this Python")
