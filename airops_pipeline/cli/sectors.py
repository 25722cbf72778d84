"""The command that lets ratings follow a mended sector."""

from airops_pipeline.cli.options import HomeOption, open_home, out


def accept_sectors(home: HomeOption = None) -> None:
    """Say that the sectors file, as it is now, shows the volumes that were rated."""
    from airops_pipeline.complexity.checking import volumes

    if changed := volumes.accept_sectors(open_home(home)):
        out.print(f"The ratings of {', '.join(changed)} now belong to the present volumes.")
        out.print("Next: `airops run` learns from them.")
    else:
        out.print("No rated sector has changed.")
