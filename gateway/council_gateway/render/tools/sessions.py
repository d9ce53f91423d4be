from council_gateway.render.document import Document, renders
from council_gateway.render.text import name
from council_node.features.sessions.operations import SessionClosed, end_session


@renders(end_session)
def _ended(closed: SessionClosed) -> Document:
    done = (
        f"Ended {name(closed.session)}. Its claims are free, and its unread mail has passed to its agent."
        if closed.session
        else "This call has no session, so nothing was ended."
    )
    return Document([done], closed.model_dump(include={"session"}))
