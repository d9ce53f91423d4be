from council_gateway.render.advice import explained
from council_gateway.render.document import Document, renders
from council_gateway.render.text import inline, name, names, when
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.operations.for_hooks import (
    PathsChecked,
    WorkNoted,
    check_paths,
    report_work,
)
from council_node.features.claims.operations.release import ClaimReleased, ReleaseClaim, release_claim
from council_node.features.claims.operations.take import ClaimGranted, claim
from council_node.features.tasks.model import short

_ENDED_BY = {
    "forced": "An operator had already released",
    "session_ended": "The end of its session had already released",
    "key_revoked": "Revoking its key had already released",
}


@renders(claim)
def _claimed(granted: ClaimGranted) -> Document:
    done = (
        f"{'Renewed' if granted.renewed else 'Claimed'} {subject_of(granted)} until {when(granted.expires_at)} UTC "
        f"(claim {granted.short_id})."
    )
    renewal = "It is renewed while you work." if granted.auto_renew else "Claim it again to renew."
    footer = granted.model_dump(mode="json", include={"claim_id", "expires_at", "session"}, exclude_none=True)
    finish = (
        'Finish with update_task(task_id, state="done", outcome).'
        if granted.title
        else "Use release_claim when you are done."
    )
    return Document([explained(done, renewal, finish)], footer)


@renders(release_claim)
def _released(ended: ClaimReleased, args: ReleaseClaim) -> Document:
    since = f"{names(ended.taken_by)} took it over" if ended.taken_by else "Nobody holds it now"
    told = f" {name(ended.who)} has been told." if ended.ended == "forced" else ""
    done = {
        "held": f"Released {subject_of(ended)}.{told}",
        "released": f"{_ENDED_BY.get(ended.ended or '', 'Its holder had already released')} {subject_of(ended)}.",
        "expired": f"The claim on {subject_of(ended)} ran out at {when(ended.expires_at)} UTC. {since}: "
        "check for changes that clash with yours.",
    }[ended.was]
    if args.outcome:
        done += " The outcome is posted." if ended.message_id else " This outcome was not posted."
    return Document(
        [done, explained(ended.remark)],
        ended.model_dump(include={"claim_id", "was", "message_id"}, exclude_none=True),
    )


@renders(report_work)
def _noted(noted: WorkNoted) -> str:
    return f"{name(noted.session)} is working." if noted.session else "This call has no live session."


@renders(check_paths)
def _checked(checked: PathsChecked) -> Document:
    said = (
        f"Under claim {', '.join(checked.claim_ids)}."
        if checked.claim_ids
        else "No other holder's claim was found."
    )
    return Document([said], checked.model_dump(include={"claim_ids"}))


def subject_of(held: HeldClaim) -> str:
    task = f"{short(held.task)} ({inline(held.title)})" if held.task and held.title else name(held.task or "")
    parts = [f"task {task}" if held.task else "", inline(", ".join(held.paths))]
    return f"{' and '.join(filter(None, parts))} in {name(held.room_id)}"
