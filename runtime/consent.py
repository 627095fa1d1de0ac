"""The checks that stand between a file and the running of its code or the sending of a key.

What users launch or name themselves is trusted as they do so, and remembered. All else needs `--trust`.
"""

from collections.abc import Iterable
from pathlib import Path

from ..checkpoints.errors import DamagedRunError
from ..checkpoints.runfile import FILE_NAME, RunFile, damaged, reading
from .access import Access, with_chosen_models
from .code import Code
from .models.addresses import (
    LastUsed,
    needs_consent,
    route_of,
    secrets_sent,
    shell_address,
    users_addresses,
    with_addresses,
    within_dotenv,
)
from .models.providers import provider_of
from .reports.stakes import code_files, played_stakes, untrusted
from .settings.scenario import Scenario
from .tracing_variables import settle_consent
from .trust import KeyRoute, Stake, require


def check_code(file: RunFile, codes: list[Code], access: Access, *, plays: bool) -> None:
    """Require consent to a stored run's `codes`. If the run `plays` on, a refusal also lists the keys it would send."""
    _check_is_plain_data(file)
    files: list[Stake] = [*code_files(file, codes), *(played_stakes(file) if plays else ())]
    # A worker reads them too, so that a run which `check_batch` found damaged is refused here.
    stakes = untrusted(file, access.address) if plays else files
    if not (access.vouched or all(each.is_trusted() for each in files)):
        require(stakes, trust=access.trust, whose=f"The run {file.folder}")


def _check_is_plain_data(file: RunFile) -> None:
    """Refuse a file whose views or triggers could show the check one scenario, and the run another."""
    query = """select name from sqlite_schema
        where type = 'trigger' or (name = 'run' collate nocase and sql not like 'create table %') limit 1"""
    for (name,) in file.rows(query):
        raise damaged(file.path, f"its {name!r} is a view or a trigger, which tickgraph does not write")


def check_keys(before: Scenario, access: Access, last: LastUsed, *, stored: bool) -> None:
    """Require consent to each key that would go where a file chose, and remember the routes that the user chose.

    `before` is the scenario as its file or its `stored` run has it, without the caller's flags.
    """
    if not access.vouched:
        settle_consent(trust=access.trust)
    after = with_chosen_models(before, access)
    aliases = [alias for alias in after.models_named().values() if alias not in access.objects]
    if access.vouched or not aliases:
        return
    earlier, models = with_addresses(before.all_models, last), with_addresses(after.all_models, last)
    at_stake, own = list[KeyRoute](), []
    for alias in dict.fromkeys(aliases):
        model, provider = models[alias], provider_of(models[alias].name)
        route, was = route_of(model), route_of(earlier[alias])
        addresses = users_addresses(provider, access.addresses_for(model, after.model))
        # Naming the address that the launched file names confirms its variable, and a run's own key may move.
        in_file = before.all_models[alias].base_url or before.model.base_url
        confirmed = not stored and in_file in (*access.named, shell_address(model.name) or "")
        may_move = was.is_trusted() and provider is provider_of(earlier[alias].name)
        variables = {*access.named, *([was.variable] if confirmed or may_move else [])}
        secrets = [route] if access.elsewhere else secrets_sent(model) if model.name else []
        at_stake += [secret for secret in secrets if needs_consent(provider, secret, addresses, variables)]
        for each in dict.fromkeys([route, *secrets]):
            if not needs_consent(provider, each, addresses, variables) and not each.is_trusted():
                own.append(each if each.address in addresses else within_dotenv(provider, each) or each)
    require(at_stake, trust=access.trust, whose="The run" if stored else "The scenario, or .env,")
    for route in own:
        route.remember()


def check_batch(runs: Iterable[Path], access: Access) -> None:
    """Require consent to the stored runs that a sweep or a bench is about to hand to its workers."""
    for folder in runs:
        if (folder / FILE_NAME).exists():
            try:
                with reading(folder) as file:
                    stakes = untrusted(file, access.address)
            except DamagedRunError:
                continue
            require(stakes, trust=access.trust, whose=f"The run {folder}")
