"""Help pages: plain text for a pipe, and panels drawn with rich in a terminal."""

import re
import sys
from typing import Any, NamedTuple

from aitool.cli import console

Row = tuple[str, str]


class HelpPage(NamedTuple):
    usage: str
    description: str
    sections: dict[str, list[Row]]
    examples: list[str]


class GroupedHelp:
    """Replaces the help of a Typer command or group. Other runs load none of its content."""

    def collect_usage_pieces(self: Any, ctx: Any) -> list[str]:
        arguments = (param for param in self.params if param.param_type_name == "argument")
        commands = ["COMMAND ..."] if hasattr(self, "commands") else []
        return ["[OPTIONS]", *map(_in_usage, arguments), *commands]

    def format_help(self: Any, ctx: Any, formatter: Any) -> None:
        page = help_page(self, ctx)
        if console.has_colour(sys.stdout):
            formatter.write(_drawn(page))
            return
        formatter.write(f"Usage: {page.usage}\n\n")
        formatter.write_text(page.description)
        for title, rows in page.sections.items():
            with formatter.section(title):
                formatter.write_dl(rows)
        if page.examples:
            formatter.write("\nExamples:\n" + "".join(f"  {line}\n" for line in page.examples))


def help_page(command: Any, ctx: Any) -> HelpPage:
    from aitool.cli.help_topics import COMMAND_GROUPS, OPTION_GROUPS, examples_of

    name = ctx.command_path.partition(" ")[2]
    commands = getattr(command, "commands", {})
    sections = {
        title: [(word, commands[word].help.partition("\n")[0]) for word in words.split()]
        for title, words in (
            COMMAND_GROUPS if not name else {"Commands": " ".join(commands)}
        ).items()
    }
    titles = OPTION_GROUPS.get(name, {}) | OPTION_GROUPS[""]
    sections |= {title: [] for title in ("Arguments", "Options", *titles)}
    for param in command.get_params(ctx):
        if param.param_type_name == "argument":
            sections["Arguments"].append((_bare_name(param), param.help))
        elif record := param.get_help_record(ctx):
            flag = max(param.opts, key=len)
            title = next((t for t, flags in titles.items() if flag in flags.split()), "Options")
            sections[title].append((re.sub("[<>]", "", record[0]), _option_help(param)))
    usage = " ".join([ctx.command_path, *command.collect_usage_pieces(ctx)])
    filled = {title: rows for title, rows in sections.items() if rows}
    return HelpPage(usage, command.help, filled, examples_of(name))


def _bare_name(argument: Any) -> str:
    return re.sub(r"^\[([^\]]*)\].*", r"\1", argument.metavar)


def _in_usage(argument: Any) -> str:
    name: str = argument.metavar
    if name.startswith("["):  # The command has written it out.
        return name
    return (name if argument.required else f"[{name}]") + ("..." if argument.nargs == -1 else "")


def _option_help(option: Any) -> str:
    default = getattr(option.default, "value", option.default)
    has_default = option.show_default and not option.is_flag and default is not None
    return f"{option.help} Default: {default}." if has_default else str(option.help)


def _drawn(page: HelpPage) -> str:
    from rich.console import Console
    from rich.panel import Panel
    from rich.table import Table
    from rich.text import Text

    screen = Console()
    names = (name for rows in page.sections.values() for name, _ in rows)
    width = min(max(map(len, names)), 28)
    panels: dict[str, Table] = {}
    for title, rows in page.sections.items():
        panels[title] = table = Table.grid(padding=(0, 2))
        table.add_column(style="cyan", width=width, overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
    with screen.capture() as output:
        screen.print(Text.assemble(("Usage: ", "yellow"), (page.usage, "bold")), end="\n\n")
        screen.print(Text(re.sub(r"(?<!\n)\n(?!\n)", " ", page.description)), end="\n\n")
        for title, content in panels.items():
            screen.print(Panel(content, title=title, title_align="left", border_style="dim"))
        if page.examples:  # Without a border, so that they can be copied.
            screen.print(Text("Examples:", "yellow"))
            screen.print(Text("\n".join(f"  {line}" for line in page.examples)), soft_wrap=True)
    return output.get()
