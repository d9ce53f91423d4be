"""Questions that agents put to people, and that only a person can answer.

A question is a message of the type `question`, and a row that has the message's id and holds no text.
Its answer is a reply of the type `answer`, so the inbox wakes the session that asked. No tool posts either type.
"""
