from hetev.text.models import TAGGERS, TEXT_OPTIONS  # noqa: F401
