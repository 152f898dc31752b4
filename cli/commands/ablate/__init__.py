"""hetev ablate"""

import typer

from cli.commands.ablate import events, text

command = typer.Typer(no_args_is_help=True, help="Repeat the papers' experiments on your data.")
for experiment in events.gate, events.length, events.period, events.helstm_paper, text.features, text.learning_curve:
    command.command()(experiment)
