from typing import Any

from cli.text_output import show_trained
from hetev.text.training import train_text


def train_tagger(model: str, lake: str, out: Any, seed: int, given: dict[str, Any], **more: Any) -> None:
    show_trained(train_text(model, lake=lake, out=out, seed=seed, **given, **more))


train_words = train_tagger
