-- Format 1. Released studies have exactly these tables, so a change goes into a new file, which `formats.py` applies next.

CREATE TABLE subjects (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    spec TEXT NOT NULL              -- JSON: model, name, system prompt, sampling settings
);

CREATE TABLE tasks (
    position INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,        -- a hash of what defines its requests
    kind TEXT NOT NULL,             -- 'questionnaire' or 'dialogue'
    definition TEXT NOT NULL        -- JSON: a copy of the key, form, cases and instructions
);

CREATE TABLE assignments (
    subject TEXT NOT NULL,
    task TEXT NOT NULL,
    plan TEXT NOT NULL,             -- JSON: what may grow without a new task, such as runs, cases and judges
    PRIMARY KEY (subject, task)
);

CREATE TABLE messages (             -- each text once, however many requests repeat it
    id TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    content TEXT NOT NULL
);

CREATE TABLE replies (
    subject TEXT NOT NULL,
    task TEXT NOT NULL,
    unit TEXT NOT NULL,             -- the run or the case
    step INTEGER NOT NULL,          -- the item or the turn; 0 where one reply answers many items
    role TEXT NOT NULL,             -- 'subject', or another part and who played it
    attempt INTEGER NOT NULL,       -- 0, then 1 and up for a reminder or a repeated verdict
    model TEXT NOT NULL,
    messages TEXT NOT NULL,         -- ids in `messages`, separated by spaces
    options TEXT,                   -- JSON: the options that were weighed, as shown
    text TEXT NOT NULL,
    finish_reason TEXT NOT NULL,
    weights TEXT,                   -- JSON: the probability of each of those options
    model_version TEXT NOT NULL,
    input_tokens INTEGER,
    output_tokens INTEGER,
    cost REAL,
    created TEXT NOT NULL,          -- UTC
    PRIMARY KEY (subject, task, unit, step, role, attempt)
);

CREATE TABLE software (
    package TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (package, version)
);
