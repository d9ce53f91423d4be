"""The tools. The steps that nodes call on each other stand beside their logic, and join the catalog here."""

from council_node.features.claims.arbiter.election import name_arbiter
from council_node.features.claims.arbiter.judging import report_holdings, reserve_paths
from council_node.features.claims.arbiter.upkeep import report_repositories
from council_node.features.claims.notices import tell_of_clash
from council_node.features.claims.renewing import renew_claims

__all__ = [
    "name_arbiter",
    "renew_claims",
    "report_holdings",
    "report_repositories",
    "reserve_paths",
    "tell_of_clash",
]
