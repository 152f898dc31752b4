"""Progress reports. Beam pickles what it runs, so they reach the command through a logger, as on Dataflow."""

import logging

LOGGER = logging.getLogger(__name__)


def advance(step: str, share: float) -> None:
    """Another `share`, from 0 to 1, of a step is done."""
    LOGGER.debug("%s advanced by %.3f", step, share)
