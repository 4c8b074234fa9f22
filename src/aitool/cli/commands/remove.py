"""`aitool remove`"""

from typing import Annotated

from typer import Argument, Exit

from aitool.cli import console
from aitool.cli.commands.deploy import removal_command
from aitool.cli.options import JsonOption, YesOption
from aitool.cli.progress import Activity
from aitool.cli.site_options import SiteOptions
from aitool.errors import AitoolError


def command(
    methods: Annotated[
        list[str] | None,
        Argument(metavar="[METHOD]...", help="Methods, functions or `gateway`; by default all."),
    ] = None,
    yes: YesOption = False,
    as_json: JsonOption = False,
    *,
    source: SiteOptions,
) -> None:
    """Remove deployed functions, with their triggers, versions and aliases."""
    from aitool.build.operations import check_whole, choose, remove, statuses
    from aitool.build.serverless_devs import find_s

    find_s()
    site = source.open(as_deployed=True)
    if yes and site.plan.env and not source.env:
        # A repeated command must not move on from staging to the one deployment that is left.
        raise AitoolError(
            f"this would remove from the environment `{site.plan.env}`, which was not named",
            help=f"pass --env {site.plan.env}, or leave out --yes to be asked",
        )
    if yes and site.plan.has_recorded_access:
        raise AitoolError(
            f"this would remove from {site.where}, and the alias was not named",
            help=f"pass --access {site.plan.access}, or leave out --yes to be asked",
        )
    found = statuses(site)
    chosen = choose(found, methods or ())
    check_whole(chosen, methods or ())
    functions = [status.function for status in chosen]
    left = []
    said: list[str] = []
    if functions:
        console.note(f"Removing from {site.where}, with triggers, versions and aliases:", "bold")
        for function in functions:
            served = f" (methods: {', '.join(function.methods)})" if function.methods else ""
            what = " (the gateway, with its URL and token)" if function.is_gateway else served
            console.note(f"  {function.address}{what}")
        if not yes:
            console.confirm("Remove?", "a removal cannot be undone", "removed")
        with Activity("removing"):
            left = remove(site, chosen, lambda line, _: said.append(line))
    else:
        console.note(f"There is nothing to remove in {site.where}.")
    removed = [function for function in functions if function not in left]
    if left:  # Otherwise `s` has printed only its progress.
        console.note("\n".join(filter(str.strip, said)))
    for function in left:
        help = "see the output of `s` above"
        console.report(AitoolError(f"{function.address} still exists", help=help))
    gateways = (s.function for s in found if s.function.is_gateway and s.function not in removed)
    if site.gateway and any(gateways) and any(not function.is_orphan for function in removed):
        console.warn(
            "the gateway still offers the removed methods; "
            "take them out of the project or the choice, and run `aitool deploy`"
        )
    for status in () if methods else found:
        if not status.is_implied:
            console.warn(
                f"{status.function.address} was deployed from another checkout, project or file, "
                "or with other parameters, so it stays; "
                f"if nothing needs it, remove it with `{removal_command(site, status.function)}`"
            )
    if as_json:
        lists = {"removed": removed, "left": left}
        console.out_json(site.to_json() | {k: [f.to_json() for f in v] for k, v in lists.items()})
    else:
        for function in removed:
            console.out(f"Removed {function.address}")
    if left or not functions:
        raise Exit(1)
