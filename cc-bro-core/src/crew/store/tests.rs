//! The migrations, and the log.

use std::path::Path;

use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;

use super::{SharedStore, Store, is_unreadable_record};
use crate::crew::model::TurnStatus;

/// A home with the released store of format 1, changed by `sql`.
fn format_1(sql: &str) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/store-1/store.db");
    let path = home.path().join("store.db");
    std::fs::write(&path, std::fs::read(fixture).unwrap()).unwrap();
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
    home
}

fn schema(store: &Store) -> Vec<String> {
    let sql = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL ORDER BY name";
    store.rows(sql, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_migrated_store_has_the_schema_of_a_new_one() {
    let old = format_1("");
    let new = tempfile::tempdir().unwrap();
    assert_eq!(
        schema(&Store::open(old.path()).unwrap()),
        schema(&Store::open(new.path()).unwrap())
    );
}

#[test]
fn answers_and_schemas_of_any_shape_are_migrated() {
    let deep = "[".repeat(126) + &"]".repeat(126);
    for value in ["null", r#""text""#, r#"{"a":[1]}"#, &deep] {
        let home = format_1(&format!(
            "UPDATE turns
             SET data = json_set(data, '$.result.answer', json('{value}'),
                                 '$.plan.schema', json('{{}}'))"
        ));
        let turn = Store::open(home.path()).unwrap().turn(1, 1).unwrap();
        assert_eq!(turn.plan.schema.as_deref(), Some("{}"));
        assert_eq!(turn.outcome.unwrap().answer.as_deref(), Some(value));
    }
}

#[test]
fn the_turns_of_a_migrated_store_are_in_its_totals() {
    let home = format_1(
        r#"UPDATE turns SET data = json_set(data, '$.result.usage', json('{"input":7,"output":2}'))
           WHERE data ->> '$.result.status' = 'completed'"#,
    );
    let store = Store::open(home.path()).unwrap();
    let count = |condition: &str| {
        let sql = format!("SELECT count(*) FROM turns WHERE {condition}");
        store.rows(&sql, [], |row| row.get::<_, u32>(0)).unwrap()[0]
    };
    let ended = count("status IS NOT NULL AND data ->> '$.started_at' IS NOT NULL");
    let completed = count("status = 'completed'");
    assert!(completed > 1);
    let rows = store.usage(1, None).unwrap();
    let sums = rows.into_iter().map(|(_, _, sums)| sums);
    let total = sums.reduce(super::Sums::plus).unwrap().total();
    assert_eq!(total.turns, u64::from(ended));
    assert_eq!(total.input, Some(u64::from(7 * completed)));
    assert_eq!(total.cost, None);
    let after_the_release = Some("2027-01-04T00:00:00Z".parse().unwrap());
    assert!(store.usage(1, after_the_release).unwrap().is_empty());
}

#[test]
fn a_damaged_record_does_not_stop_the_migration() {
    let home = format_1(
        "UPDATE turns SET data = '{' WHERE ticket = 1 AND number = 1;
         UPDATE tickets SET data = '{' WHERE id = 1",
    );
    let store = Store::open(home.path()).unwrap();
    assert!(is_unreadable_record(&store.turn(1, 1).unwrap_err()));
    assert!(store.turn(2, 1).unwrap().outcome.is_some());
}

#[test]
fn a_migration_that_fails_half_way_leaves_the_old_format_whole() {
    // The last step of the script runs into this.
    let trap = "CREATE TRIGGER trap BEFORE UPDATE ON tickets BEGIN SELECT raise(FAIL, 'full'); END";
    let home = format_1(trap);
    assert!(Store::open(home.path()).is_err());

    let db = Connection::open(home.path().join("store.db")).unwrap();
    db.execute_batch("SELECT finished FROM turns; DROP TRIGGER trap")
        .unwrap();
    let ending = Store::open(home.path()).unwrap().ending(1, 1).unwrap();
    assert_eq!(ending.unwrap().status, TurnStatus::Completed);
}

/// An outcome borrows its innermost values from the public types, which must go on reading this.
#[test]
fn an_outcome_of_format_2_can_be_read() {
    let stored = json!({
        "status": "failed",
        "usage": {"input": 3, "cached": null, "output": 1},
        "changes": [{"path": "b", "added": 1, "removed": null, "kind": "renamed", "from": "a"}],
        "error": {"kind": "quota", "message": "spent", "hint": null},
        "check": {"passed": false, "exit_code": 1, "output": "no", "attempts": 2},
        "verdict": "changes",
    });
    let outcome: super::Outcome = serde_json::from_value(stored).unwrap();
    assert_eq!(outcome.changes.unwrap()[0].from.as_deref(), Some("a"));
}

#[tokio::test]
async fn the_log_stays_small() {
    let home = tempfile::tempdir().unwrap();
    let store = SharedStore::open(home.path()).unwrap();
    let filler = "x".repeat(1 << 20);
    for number in 0..20 {
        let sql = "INSERT INTO documents VALUES ('filler', ?, ?)";
        let add = |store: &Store| store.execute(sql, (number.to_string(), &filler));
        store.write(add).await.unwrap();
    }
    let log = home.path().join("store.db-wal").metadata().unwrap();
    assert!(log.len() < 6 << 20, "{}", log.len());
}
