// What the keyboard's shortcuts share.

/** Whether keys that are pressed on `element` are its own, and not shortcuts. */
export const isTyping = (element) => element.matches("textarea, select, input:not([type=checkbox], [type=radio])");
