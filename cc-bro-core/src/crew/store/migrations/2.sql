-- Format 1 stored a turn's public result, status and all, and a copy of its ending on the ticket.
-- A record that is not JSON is carried over as it is, so that it spoils only itself.

ALTER TABLE turns RENAME TO old_turns;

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

INSERT INTO turns SELECT ticket, number, iif(finished, 'failed', NULL), NULL, NULL, FALSE, data
FROM old_turns WHERE NOT json_valid(data);

INSERT INTO turns
SELECT
    ticket,
    number,
    iif(finished, data ->> '$.result.status', NULL),
    data ->> '$.result.duration_ms',
    substr(data ->> '$.result.error.message', 1, 160),
    data ->> '$.result.status' IN ('failed', 'interrupted') AND data ->> '$.result.retried_as' IS NULL,
    json_object(
        -- A schema and an answer become text. Joining '' to JSON is what makes SQLite quote it.
        'plan', json_set(data -> '$.plan', '$.schema', nullif((data -> '$.plan.schema') || '', 'null')),
        'started_at', data -> '$.result.started_at',
        'before', data -> '$.before',
        'after', data -> '$.after',
        'retried_as', data -> '$.result.retried_as',
        'outcome', json(iif(
            finished,
            json_set(
                json_remove(
                    data -> '$.result',
                    '$.name', '$.turn', '$.worker', '$.model', '$.worktree', '$.started_at', '$.retried_as'
                ),
                '$.answer', (data -> '$.result.answer') || ''
            ),
            NULL
        ))
    )
FROM old_turns WHERE json_valid(data);

DROP TABLE old_turns;

CREATE INDEX unfinished_turns ON turns (ticket, number) WHERE status IS NULL;
CREATE INDEX unanswered_turns ON turns (ticket, number) WHERE unanswered;

UPDATE turns SET unanswered = FALSE
WHERE unanswered AND ticket IN (
    SELECT id FROM tickets WHERE done OR iif(json_valid(data), data ->> '$.merged' IS NOT NULL, FALSE)
);

UPDATE tickets SET data = json_set(
    data, '$.checked', json_object('passed', data -> '$.ending.check_passed', 'turn', data -> '$.last_turn')
)
WHERE iif(json_valid(data), data ->> '$.ending.check_passed' IS NOT NULL, FALSE);

UPDATE tickets SET data = json_remove(data, '$.ending') WHERE json_valid(data);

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

-- Turns that ended in the same millisecond have equal rows.
INSERT OR IGNORE INTO usage
SELECT
    project, worker, model, at,
    count(*) OVER so_far,
    count(input) OVER so_far,
    CAST(total(input) OVER so_far AS INTEGER),
    CAST(total(output) OVER so_far AS INTEGER),
    count(cached) OVER so_far,
    CAST(total(cached) OVER so_far AS INTEGER),
    0, 0
FROM (
    SELECT
        tickets.project,
        tickets.data ->> '$.worker' AS worker,
        coalesce(turns.data ->> '$.plan.choice.model', '') AS model,
        CAST(unixepoch(turns.data ->> '$.started_at', 'subsec') * 1000 AS INTEGER) + coalesce(duration_ms, 0) AS at,
        min(turns.data ->> '$.outcome.usage.input', 1e12) AS input,
        min(turns.data ->> '$.outcome.usage.output', 1e12) AS output,
        min(turns.data ->> '$.outcome.usage.cached', 1e12) AS cached
    FROM turns JOIN tickets ON tickets.id = turns.ticket
    WHERE iif(
        json_valid(turns.data) AND json_valid(tickets.data),
        status IS NOT NULL AND turns.data ->> '$.started_at' IS NOT NULL,
        FALSE
    )
)
WINDOW so_far AS (PARTITION BY project, worker, model ORDER BY at);
