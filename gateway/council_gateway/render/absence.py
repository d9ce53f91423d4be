"""No reply says that there is nothing when it could not look."""

NOT_KNOWN = "Not known: some of it could not be read just now, and the rest gave no result."


def absence(claim: str, *gaps: object) -> str:
    """The claim that there is nothing, if it can be made. `gaps` are a result's warnings and failures."""
    return NOT_KNOWN if any(gaps) else claim
