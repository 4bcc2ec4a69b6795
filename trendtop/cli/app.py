"""The Typer application: command table, default command, help examples and error handling."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
lazy import importlib.metadata

import typer
from typer.core import TyperCommand, TyperGroup

from replay.core.errors import InputError
from trendtop.cli.commands.alerts import run_alerts
from trendtop.cli.commands.analyze import run_analyze
from trendtop.cli.commands.bluesky import run_bluesky
from trendtop.cli.commands.cascades import run_cascades
from trendtop.cli.commands.clear_cache import run_clear_cache
from trendtop.cli.commands.evaluate import run_evaluate
from trendtop.cli.commands.follows import run_follows
from trendtop.cli.commands.inspect import run_inspect
from trendtop.cli.commands.keywords import run_keywords
from trendtop.cli.commands.record import run_record
from trendtop.cli.commands.report import run_report
from trendtop.cli.commands.search import run_search
from trendtop.cli.commands.serve import run_serve
from trendtop.cli.commands.spread import run_spread
from trendtop.cli.commands.timeline import run_timeline
from trendtop.cli.commands.train import run_train
from trendtop.cli.commands.watch import run_watch
from trendtop.console.progress import print_message

EXIT_INPUT_ERROR = 2
DEFAULT_COMMAND = "watch"
FOLLOW_OPTION_HINT = "--follow watches a file as it grows; --follows FILE names a follow graph."

# In the order of the help.
COMMANDS: dict[str, Callable[..., None]] = {
    "watch": run_watch,
    "inspect": run_inspect,
    "timeline": run_timeline,
    "analyze": run_analyze,
    "search": run_search,
    "cascades": run_cascades,
    "alerts": run_alerts,
    "keywords": run_keywords,
    "spread": run_spread,
    "follows": run_follows,
    "evaluate": run_evaluate,
    "train": run_train,
    "report": run_report,
    "serve": run_serve,
    "bluesky": run_bluesky,
    "record": run_record,
    "clear-cache": run_clear_cache,
}

# Arguments by command. The first example of each is also in the main help.
EXAMPLES = {
    "watch": (
        "posts.jsonl.gz",
        "exports/ --from 2024-05-14 --tz Europe/London --speed 600",
        "posts.csv --watch flood --watch '#tube=50' --bell",
        "posts.jsonl --follow",
    ),
    "inspect": ("posts.csv", "posts.csv --column time=When --json"),
    "timeline": ("posts.csv --from 2024-05-14 --to 2024-05-14", "posts.jsonl --follow --json"),
    "analyze": ("posts.csv --every 5m --top 3",),
    "search": ("'flood OR storm' posts.csv", """'"power cut" -is:retweet' posts.csv --csv"""),
    "cascades": ("posts.jsonl --age 30m", "posts.jsonl --links --json"),
    "alerts": ("posts.csv --watch flood", "counts.csv --json --on-alert ./page-me"),
    "keywords": ("posts.csv --seed run,gym --save sport",),
    "spread": (
        "posts.jsonl --link https://example.org/story",
        "posts.csv --follows follows.csv --seeds 5",
        "posts.csv --implausible --top 100 --json",
    ),
    "follows": (
        "posts.jsonl --account citydesk",
        "posts.csv --follows follows.csv --pairs pairs.csv --csv",
    ),
    "evaluate": ("trends posts.csv", "cascades posts.jsonl --age 10m"),
    "train": ("exports/ -o prior.npz",),
    "serve": (
        "posts.csv --authorized-keys team.keys",
        "posts.csv --host 0.0.0.0 --public --tour --mask",
    ),
    "bluesky": ("--lang en", "-o posts/ --watch earthquake --bell"),
    "record": ("bluesky -o posts/ --keep 7d", "posts.jsonl -o archive/"),
    "report": ("posts.csv --from 2024-05-14 --to 2024-05-14 -o day.html",),
    "clear-cache": ("",),
}


class PlainHelpCommand(TyperCommand):
    """Omits the Python types that Typer's help shows: "<bool>" suggests that a flag has a value."""

    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_python_types(super().get_params(ctx))


def _hide_python_types(parameters: list[Any]) -> list[Any]:
    for parameter in parameters:
        if parameter.param_type_name == "argument" and not parameter.type_descriptor.choices:
            parameter.display_type_rich = lambda ctx: None
        elif getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class DefaultCommandGroup(TyperGroup):
    """Runs `DEFAULT_COMMAND` if the first argument is not a command, and adds the examples."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        main_examples = ["Examples:"]
        for name, arguments in EXAMPLES.items():
            prefix = "trendtop" if name == DEFAULT_COMMAND else f"trendtop {name}"
            examples = [f"{prefix} {line}".strip() for line in arguments]
            self.commands[name].epilog = "\n".join(["Examples:", *examples])
            main_examples.append(examples[0])
        self.epilog = "\n".join(main_examples)

    def get_params(self, ctx: Any) -> list[Any]:
        return _hide_python_types(super().get_params(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        group_options = [name for option in self.get_params(ctx) for name in option.opts]
        if args[:1] == ["follow"] and not Path("follow").exists():
            raise InputError("Did you mean 'trendtop FILE --follow', or 'trendtop follows FILE'?")
        if args and args[0] not in (*self.commands, *group_options):
            args = [DEFAULT_COMMAND, *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        default_items = self.commands[DEFAULT_COMMAND].shell_complete(ctx, incomplete)
        items = [*super().shell_complete(ctx, incomplete), *default_items]
        return list({item.value: item for item in items}.values())


app = typer.Typer(
    help="top for a stream of posts. 'trendtop FILE' is short for 'trendtop watch FILE', "
    "and 'trendtop' alone plays a synthetic sample.",
    cls=DefaultCommandGroup,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command_name, command in COMMANDS.items():
    app.command(command_name, cls=PlainHelpCommand)(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"trendtop {importlib.metadata.version('trendtop')}")
        raise typer.Exit


@app.callback()
def declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def run_app() -> int:
    """Run the command in `sys.argv` and return its exit code. An input error prints one line."""
    arguments = sys.argv[1:] or [DEFAULT_COMMAND]
    try:
        exit_code = typer.main.get_command(app).main(arguments, "trendtop", standalone_mode=False)
        sys.stdout.flush()
        return exit_code or 0
    except InputError as error:
        print_message(str(error))
    except typer.TyperException as error:
        name = arguments[0] if arguments[0] in COMMANDS else DEFAULT_COMMAND
        message = error.format_message()
        hint = f" {FOLLOW_OPTION_HINT}" if "--follow" in message else ""
        print_message(f"{message}{hint} See 'trendtop {name} --help'.")
    except (SystemExit, BrokenPipeError) as error:
        # Typer converts a BrokenPipeError, as after `| head`, to SystemExit.
        if isinstance(error, SystemExit) and not isinstance(error.__context__, BrokenPipeError):
            raise
        _discard_stdout()
        return 0
    except OSError as error:
        print_message(f"Cannot continue: {error.strerror or error}.")
        _discard_stdout()
    return EXIT_INPUT_ERROR


def _discard_stdout() -> None:
    """Redirect stdout to the null device, or the flush at interpreter exit would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
