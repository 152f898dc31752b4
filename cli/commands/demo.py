"""hetev demo"""

import hetev
from cli.progress import shown_progress
from cli.terminal import say


def command() -> None:
    """Invent a small hospital, train on it and write the three pages, all under ./hetev-demo/.

    Example: hetev demo
    """
    say("Inventing a hospital in MIMIC-III's layout, in hetev-demo. In that folder, these commands do the same:")
    with shown_progress():
        pages = hetev.demo(on_command=lambda command: say(f"$ {command}"))
    say(f"The report:       {pages.report.as_uri()}")
    say(f"One patient:      {pages.explanation.as_uri()}")
    say(f"The review page:  {pages.review.as_uri()}")
    say("Their data are generated. For real results, run the same commands on your own records.")
