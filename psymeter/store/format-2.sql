-- What format 2 adds to format 1. Times are UTC.

ALTER TABLE subjects ADD COLUMN label TEXT;             -- its name in tables, fixed when another subject was removed

ALTER TABLE replies ADD COLUMN reasoning TEXT NOT NULL DEFAULT '';
ALTER TABLE replies ADD COLUMN reasoning_tokens INTEGER;        -- among the output tokens
ALTER TABLE replies ADD COLUMN cached_tokens INTEGER;           -- among the input tokens
ALTER TABLE replies ADD COLUMN latency REAL;                    -- seconds
ALTER TABLE replies ADD COLUMN unlisted_mass REAL;              -- the probability that a server's top tokens left out or in doubt
ALTER TABLE replies ADD COLUMN max_tokens INTEGER;              -- this and the next as they were sent
ALTER TABLE replies ADD COLUMN temperature REAL;
ALTER TABLE replies ADD COLUMN system_folded INTEGER NOT NULL DEFAULT 0;    -- 1: that text opened the first user turn
ALTER TABLE replies ADD COLUMN session TEXT NOT NULL DEFAULT '';

CREATE TABLE set_asides (           -- each time that replies of a run or case were taken out of use
    id TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    task TEXT NOT NULL,
    unit TEXT NOT NULL,
    reason TEXT NOT NULL,
    created TEXT NOT NULL
);
CREATE INDEX set_asides_by_unit ON set_asides (subject, task, unit);

-- Those replies, as they stood. Nothing scores them, and their cost still counts.
CREATE TABLE former_replies AS SELECT *, '' AS set_aside FROM replies WHERE 0;
CREATE INDEX former_replies_by_task ON former_replies (subject, task);

CREATE TABLE charges (              -- what was or may have been billed, and has no reply in the study
    id TEXT PRIMARY KEY,
    model TEXT NOT NULL,
    reason TEXT NOT NULL,           -- 'in flight', 'unanswered', 'unusable' or 'removed'
    calls INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL,
    created TEXT NOT NULL
);

CREATE TABLE draws (                -- what was picked at random for people to label
    draw TEXT NOT NULL,             -- the same for all that was picked together
    subject TEXT NOT NULL,
    task TEXT NOT NULL,
    unit TEXT NOT NULL,
    criterion TEXT NOT NULL,
    created TEXT NOT NULL,
    PRIMARY KEY (draw, subject, task, unit, criterion)
);

CREATE TABLE labels (               -- people's verdicts
    subject TEXT NOT NULL,
    task TEXT NOT NULL,
    unit TEXT NOT NULL,
    criterion TEXT NOT NULL,
    rater TEXT NOT NULL,
    value TEXT NOT NULL,
    drawn INTEGER NOT NULL,         -- 1 if the case was picked at random
    created TEXT NOT NULL,
    set_aside TEXT NOT NULL DEFAULT '',     -- an id in `set_asides`, once the labelled replies are out of use
    PRIMARY KEY (subject, task, unit, criterion, rater, set_aside)
);

CREATE TABLE notes (                -- what holds for the whole study. The last of a name stands.
    position INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    value TEXT NOT NULL,            -- JSON
    created TEXT NOT NULL
);
