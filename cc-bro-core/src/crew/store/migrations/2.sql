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
