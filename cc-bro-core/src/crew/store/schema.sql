-- The current store format. Each `data` column holds the JSON of a record in rows.rs.

CREATE TABLE projects (
    id   INTEGER PRIMARY KEY AUTOINCREMENT,
    root TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE tickets (
    id      INTEGER PRIMARY KEY,
    project INTEGER NOT NULL REFERENCES projects,
    name    TEXT NOT NULL,
    done    INTEGER NOT NULL,
    -- Orders tickets by their last message. It is a counter, so a clock that jumps cannot reorder them.
    recency INTEGER NOT NULL UNIQUE,
    data    TEXT NOT NULL,
    UNIQUE (project, name)
) STRICT;
CREATE INDEX tickets_by_recency ON tickets (project, recency);
CREATE INDEX tickets_by_state ON tickets (project, done, recency);

CREATE TABLE turns (
    ticket      INTEGER NOT NULL REFERENCES tickets,
    number      INTEGER NOT NULL,
    -- These three index the outcome in `data`, so that a list reads no replies. NULL until the turn ends.
    status      TEXT,
    duration_ms INTEGER,
    error       TEXT,
    -- It failed or was interrupted, and has not been retried, merged or accepted since.
    unanswered  INTEGER NOT NULL,
    data        TEXT NOT NULL,
    PRIMARY KEY (ticket, number)
) STRICT;
CREATE INDEX unfinished_turns ON turns (ticket, number) WHERE status IS NULL;
CREATE INDEX unanswered_turns ON turns (ticket, number) WHERE unanswered;

CREATE TABLE messages (
    ticket INTEGER NOT NULL REFERENCES tickets,
    turn   INTEGER NOT NULL,
    -- 0 began the turn; the others joined it.
    place  INTEGER NOT NULL,
    data   TEXT NOT NULL,
    PRIMARY KEY (ticket, turn, place)
) STRICT;

CREATE TABLE entries (
    ticket INTEGER NOT NULL REFERENCES tickets,
    turn   INTEGER NOT NULL,
    place  INTEGER NOT NULL,
    data   TEXT NOT NULL,
    PRIMARY KEY (ticket, turn, place)
) STRICT;

-- The sums of all turns of a project, worker and model that had ended by `at`, in Unix milliseconds.
-- Each `with_` column counts the turns that reported the sums after it. `cost` is in billionths of a dollar.
CREATE TABLE usage (
    project     INTEGER NOT NULL,
    worker      TEXT NOT NULL,
    model       TEXT NOT NULL,
    at          INTEGER NOT NULL,
    turns       INTEGER NOT NULL,
    with_tokens INTEGER NOT NULL,
    input       INTEGER NOT NULL,
    output      INTEGER NOT NULL,
    with_cached INTEGER NOT NULL,
    cached      INTEGER NOT NULL,
    with_cost   INTEGER NOT NULL,
    cost        INTEGER NOT NULL,
    PRIMARY KEY (project, worker, model, at)
) STRICT, WITHOUT ROWID;

-- Small records that are read whole: settings, saved workers, trials, probes, track records, notes and drafts.
CREATE TABLE documents (
    kind TEXT NOT NULL,
    key  TEXT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;
