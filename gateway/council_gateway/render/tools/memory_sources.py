from council_gateway.render.document import renders
from council_gateway.render.text import inline, name
from council_node.features.matters.operations.memory_sources import MemorySource, register_memory_source


@renders(register_memory_source)
def _followed(result: MemorySource) -> str:
    matter, path = name(result.matter), inline(result.path)
    if result.revision is None:
        return f"{matter} no longer follows {path}. Its notes stay."
    return (
        f"{matter} follows {path}, by {name(result.author)}. "
        f"Revision {result.revision.number} is note {result.revision.note_id}."
    )
