-- Every post wrote a page of it, and no query needs it.
DROP INDEX messages_by_type_and_time;
