"""`cupola policy`."""

from typing import TYPE_CHECKING

import typer

from cupola.cli import options
from cupola.errors import CupolaError

if TYPE_CHECKING:
    from cupola.screening.policy import Policy


def policy(
    folder: options.Results,
    threshold: options.Threshold = None,
    prevalence: options.Prevalence = None,
    min_quality: options.FolderMinQuality = None,
) -> None:
    """Show or change what is referred and what is graded in DIR. Nothing is analysed again, and reviews stand."""
    from cupola.batch.store import Store
    from cupola.cli.tally import tally
    from cupola.export.tables import refresh
    from cupola.screening.policy import PolicyChange

    change = PolicyChange(min_quality=min_quality, prevalence=prevalence, threshold=threshold)
    with Store(folder) as store:
        store.change_policy(change)
        if change != PolicyChange():
            try:
                refresh(store)
            except OSError as error:
                raise CupolaError(f"the policy is changed, but the tables cannot be written: {error}") from None
        typer.echo("\n".join([_in_words(store.policy), *tally(store)]))


def _in_words(policy: "Policy") -> str:
    probability = policy.threshold_probability
    threshold = "the model's own" if probability is None else f"a probability of {probability:.4g}"
    return f"Threshold: {threshold}. Prevalence: {policy.prevalence:g}. Minimum quality: {policy.min_quality:g}."
