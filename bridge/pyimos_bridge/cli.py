"""The commands `pyimos netlogo` and `pyimos doctor`.

Each command imports its dependencies when it runs, so that `pyimos --help` stays fast.
"""

import glob
from pathlib import Path

import click

from pyimos.cli.options import add_sensors_option

DIRECTORY_TYPE = click.Path(file_okay=False, path_type=Path)
EXPORT_MAX_LEAVES = 48  # more than a policy lists, since a reporter has to perform as well
MODEL_COPIES_DIRECTORY = Path("pyimos-models")

add_netlogo_option = click.option(
    "--netlogo",
    "requested_netlogo",
    metavar="VERSION|DIR",
    help="A NetLogo version, such as 6.4, or its directory.  "
    "[default: NETLOGO_HOME, or else the newest]",
)


@click.group()
def netlogo() -> None:
    """Use the learners from NetLogo."""


@netlogo.command("install")
@click.option(
    "--to",
    "extensions_directory",
    type=DIRECTORY_TYPE,
    metavar="EXTENSIONS_DIR",
    help="An extensions directory, or a model's directory.  "
    "[default: the user extensions directory of every NetLogo]",
)
@add_netlogo_option
def install_extension(extensions_directory: Path | None, requested_netlogo: str | None) -> None:
    """Install the imos extension, configured to start this Python, and compile the learners."""
    from pyimos.learners.warm_up import compile_learners
    from pyimos_bridge.errors import UnsupportedNetLogo
    from pyimos_bridge.installation import discovery, installer

    if extensions_directory is None and requested_netlogo is None:
        discovery.find_netlogo()  # raises if none is supported
        installations = discovery.list_installations()
    else:
        installations = [discovery.find_netlogo(requested_netlogo)]
    for installation in installations:
        try:
            discovery.require_supported_version(installation)
        except UnsupportedNetLogo as error:
            click.echo(f"Skipped: {error}")
            continue
        jar, backup_path = installer.install_extension(installation, extensions_directory)
        click.echo(f"Installed for NetLogo {installation.version}: {jar}")
        if backup_path is not None:
            click.echo(f"  A third-party imos extension was moved to {backup_path}.")
        if extensions_directory is None:
            active_jar = installer.find_active_jar(installation)
            if active_jar != jar:
                raise click.ClickException(
                    f"NetLogo will load {active_jar} instead. Remove its directory."
                )
    click.echo("Compiling the learners, which can take a minute the first time.")
    compile_learners()
    click.echo("Restart NetLogo if it is open, and write `extensions [ imos ]` in a model.")


@netlogo.command("open")
@click.argument("model")
@add_netlogo_option
def open_model(model: str, requested_netlogo: str | None) -> None:
    """Open a model in the NetLogo GUI.

    MODEL is a file, or the name of a bundled model such as maze. A bundled model is first copied
    to pyimos-models/, so that you can edit and save it.
    """
    from pyimos_bridge.host.launcher import launch_gui, require_display
    from pyimos_bridge.host.model_copies import copy_models, get_model_suffix
    from pyimos_bridge.host.model_files import is_bundled_model, model_path
    from pyimos_bridge.installation.discovery import find_netlogo

    path, installation = model_path(model), find_netlogo(requested_netlogo)
    require_display()
    if is_bundled_model(path):
        suffix = get_model_suffix(installation)
        path = (MODEL_COPIES_DIRECTORY / path.name).with_suffix(suffix).resolve()
        if not path.exists():
            copy_models(MODEL_COPIES_DIRECTORY, installation)
    process = launch_gui(installation, path)
    click.echo(f"Opening {path} in NetLogo {installation.version}.")
    if exit_code := process.wait():
        raise click.ClickException(f"NetLogo exited with code {exit_code}.")


@netlogo.command("experiment")
@click.argument("model")
@click.argument("name")
@click.option(
    "--out",
    "output_directory",
    type=DIRECTORY_TYPE,
    help="The output directory.  [default: a new directory in runs/]",
)
@click.option("--threads", type=int, help="The number of parallel runs.  [default: one per core]")
@click.option(
    "--traces/--no-traces", default=True, show_default=True, help="Write a trace of each run."
)
@click.option(
    "--update-plots/--no-update-plots",
    default=True,
    show_default=True,
    help="Run the code of the plots at every tick.",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier run in --out on success.")
@add_netlogo_option
def run_model_experiment(
    model: str,
    name: str,
    output_directory: Path | None,
    threads: int | None,
    traces: bool,
    update_plots: bool,
    overwrite: bool,
    requested_netlogo: str | None,
) -> None:
    """Run the BehaviorSpace experiment NAME of MODEL in headless NetLogo."""
    from tqdm import tqdm

    from pyimos_bridge.host.experiments import run_experiment

    with tqdm(unit=" runs", leave=False, disable=None) as progress_bar:
        files = run_experiment(
            model,
            name,
            output_directory,
            threads=threads,
            traces=traces,
            update_plots=update_plots,
            overwrite=overwrite,
            netlogo=requested_netlogo,
            progress=lambda run_number: progress_bar.update(max(0, run_number - progress_bar.n)),
        )
    click.echo(f"Table:  {files.table}")
    if files.traces is not None:
        click.echo(f"Traces: {files.traces}")


@netlogo.command("models")
@click.argument("output_directory", type=DIRECTORY_TYPE, metavar="DIR")
@add_netlogo_option
def copy_bundled_models(output_directory: Path, requested_netlogo: str | None) -> None:
    """Copy the bundled models to DIR, without overwriting existing files.

    The copies are .nlogox files for NetLogo 7, and otherwise .nlogo files.
    """
    from pyimos_bridge.errors import NetLogoNotFound, UnsupportedNetLogo
    from pyimos_bridge.host.model_copies import copy_models
    from pyimos_bridge.host.model_files import list_model_names
    from pyimos_bridge.installation.discovery import find_netlogo

    try:
        modified_paths = copy_models(output_directory, find_netlogo(requested_netlogo))
    except NetLogoNotFound as error:
        if requested_netlogo is not None or isinstance(error, UnsupportedNetLogo):
            raise
        modified_paths = copy_models(output_directory)
    click.echo(f"{output_directory} contains the models {', '.join(list_model_names())}.")
    for path in modified_paths:
        click.echo(f"  {path} differs from the bundled file, and was not overwritten.")


@netlogo.command("policy")
@click.argument("learner_file", type=click.Path(path_type=Path))
@click.option("--name", default="choose-action", show_default=True, help="The reporter's name.")
@add_sensors_option
@click.option(
    "--leaves",
    "max_leaves",
    default=EXPORT_MAX_LEAVES,
    show_default=True,
    help="The maximum number of leaves.",
)
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write, such as policy.nls.  [default: standard output]",
)
@click.option("--overwrite", is_flag=True, help="Replace an earlier, unmodified export.")
def export_policy(
    learner_file: Path,
    name: str,
    sensor_names: list[str] | None,
    max_leaves: int,
    output_path: Path | None,
    overwrite: bool,
) -> None:
    """Export a saved learner's policy as a NetLogo reporter that needs no extension.

    The reporter is a small decision tree. Call it in place of imos:choose-action.
    """
    from pyimos.core.output_directory import OutputDirectory
    from pyimos.learners.policy import distill_policy
    from pyimos.learners.serialization import load
    from pyimos_bridge.host.policy_reporter import format_reporter

    policy = distill_policy(load(learner_file), sensor_names, max_leaves=max_leaves)
    code = format_reporter(policy, name)
    if output_path is None:
        click.echo(code, nl=False, color=True)  # otherwise click strips escape codes in strings
        return
    path = output_path.expanduser()
    with (
        OutputDirectory(
            path.parent, path.parent, [glob.escape(path.name)], overwrite=overwrite
        ) as output,
        output.stage_files() as directory,
    ):
        (directory / path.name).write_text(code, encoding="utf-8")
    click.echo(output.path / path.name)


@click.command()
def doctor() -> None:
    """Check Java, NetLogo, the extension and its Python interpreter."""
    from pyimos_bridge.doctor import run_diagnostics

    failure_count = 0
    for diagnostic in run_diagnostics():
        failure_count += not diagnostic.passed
        status = click.style("ok   ", "green") if diagnostic.passed else click.style("ERROR", "red")
        click.echo(f"{status} {'  ' * diagnostic.indent_level}{diagnostic.message}")
    if failure_count:
        noun = "check" if failure_count == 1 else "checks"
        raise click.ClickException(f"{failure_count} {noun} failed.")
