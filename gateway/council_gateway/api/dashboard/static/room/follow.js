// One room's events. The page goes with the room when that is renamed, deleted or put out of sight.

import { onEvent } from "../live.js";

/** The listener also gets each `reset`. */
export function followRoom(room, listener) {
  onEvent((event) => {
    if (event.kind === "reset") return listener(event);
    if (event.room_uid !== room.uid) return;
    if (event.previous_room_id) {
      const thread = new URL(room.url ?? "", location.href).searchParams.has("thread") ? "&thread=1" : "";
      return location.replace(`/rooms/-?id=${encodeURIComponent(event.room_id)}${thread}`);
    }
    if (["room.deleted", "room.withdrawn"].includes(event.kind)) return location.reload();
    listener(event);
  });
}
