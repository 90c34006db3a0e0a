-- The message and the Git commit that came with a revision.
ALTER TABLE revisions ADD rationale BLOB; -- sealed
