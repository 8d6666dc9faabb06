//! The `console` blocks of the README and of Getting started are replayed on the real Codex and pi.
//!
//! With `INSTA_UPDATE=always`, output that has changed is written back to the page.

use cc_bro_tests::{World, tools};
use regex::Regex;
use serde_json::json;

use crate::managers::{blocks, documented_world};

const CART: &str = r#"import { round } from "cents";

export function total(items) {
  let sum = 0;
  for (const item of items) sum += item.price;
  return round(sum);
}
"#;

const TEST: &str = r#"import { total } from "./cart.js";

const got = total([{ price: 0.1 }, { price: 0.2 }]);
console.log(got === 0.3 ? "ok" : `two items: wanted 0.3, got ${got}`);
process.exit(got === 0.3 ? 0 : 1);
"#;

/// What the model does with a prompt that has these words. Of several that match, the last counts.
const REPLIES: [(&str, &str); 9] = [
    (
        "The test fails.",
        "[[run sed -i 's/ \\* item.*;/ * (item.quantity ?? 1);/' cart.js]] \
         [[say An item with no quantity now counts once.]]",
    ),
    (
        "item's quantity",
        "[[run sed -i 's/item.price;/item.price * item.quantity;/' cart.js]] \
         [[say total() now multiplies each price by its quantity.]]",
    ),
    (
        "The check `",
        "[[run sed -i 's/ \\* item.*;/ * (item.quantity ?? 1);/' cart.js]] \
         [[say An item with no quantity now counts once.]]",
    ),
    (
        "item's discount",
        "[[run sed -i 's/item.price;/item.price - (item.discount ?? 0);/' cart.js]] \
         [[say total() now takes off each discount.]]",
    ),
    (
        "Document total",
        "[[write README.md total(items) adds up a cart, to the cent.]] [[say Documented.]]",
    ),
    (
        "conflicts with your work",
        "[[run sed -i -e '/^[<=>|]\\{7\\}/d' -e '/quantity/d' -e '/item.price;/d' \
         -e 's/item.price - /item.price * (item.quantity ?? 1) - /' cart.js]] \
         [[say The sum now has both the quantity and the discount.]]",
    ),
    (
        "Your work was reviewed",
        "[[run sed -i 's/round(sum)/round(Math.max(sum, 0))/' cart.js]] \
         [[say The total now stops at zero.]]",
    ),
    (
        "Review another",
        "[[say cart.js:5: a large discount makes the total negative.\\nVERDICT: changes]]",
    ),
    (
        "Math.max(sum, 0))",
        "[[say No findings.\\nVERDICT: approve]]",
    ),
];

/// An npm project whose test needs a dependency, which is installed from a file.
fn shop() -> World {
    let mut world = documented_world();
    world.link("npm");
    world.set("npm_config_update_notifier", "false");
    world.set("npm_config_audit", "false");
    world.dir = world.path("home/shop");
    let dependency =
        json!({"name": "cents", "version": "1.0.0", "type": "module", "main": "index.js"});
    world.write(world.path("package/package.json"), dependency.to_string());
    let round = "export const round = (sum) => Math.round(sum * 100) / 100;";
    world.write(world.path("package/index.js"), round);
    let package = json!({
        "type": "module",
        "scripts": {"test": "node test.js"},
        "dependencies": {"cents": "file:cents.tgz"},
    });
    world.write("package.json", package.to_string());
    world.write("cart.js", CART);
    world.write("test.js", TEST);
    world.write(".gitignore", "node_modules\n");
    world.sh("tar czf cents.tgz -C ../.. package && npm install --offline");
    world.sh("git init -qb main && git add . && git commit -qm 'Add the cart'");
    world.sh("git init -q --bare ../shop.git && git remote add origin ../shop.git");
    for (words, script) in REPLIES {
        world.model.when(words, script);
    }
    world
}

/// Runs a block's commands, and returns the block as it would be now.
fn replay(world: &World, block: &str) -> String {
    let home = world.path("home").display().to_string();
    let mut replayed = Vec::new();
    for command in block.lines().filter_map(|line| line.strip_prefix("$ ")) {
        replayed.push(format!("$ {command}"));
        let output = world.sh(&format!("exec 2>&1; {command}; true"));
        let output = output.replace(&home, "~");
        replayed.extend(output.lines().map(|line| line.trim_end().to_owned()));
    }
    replayed.join("\n")
}

/// Hides the IDs and times that differ from run to run.
fn steady(text: &str) -> String {
    let unsteady = Regex::new(r"\b[0-9a-f]{7,40}\b|\b\d+(\.\d)? ?m?s\b").unwrap();
    unsteady.replace_all(text, "_").into_owned()
}

fn assert_true(page: &str) {
    let path = tools::workspace().join(page);
    let text = std::fs::read_to_string(&path).unwrap();
    let world = shop();
    let mut renewed = String::new();
    let mut rest = text.as_str();
    let mut count = 0;
    for (_, block) in blocks(&text).filter(|(info, _)| *info == "console") {
        count += 1;
        let replayed = replay(&world, block);
        let (before, after) = rest.split_once(block).unwrap();
        renewed += before;
        rest = after;
        if steady(&replayed) == steady(block) {
            renewed += block;
            continue;
        }
        let may_update = std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always");
        assert!(
            may_update,
            "{page} has:\n{block}\n\nIt now gives:\n{replayed}"
        );
        renewed += &replayed;
    }
    assert!(count > 0);
    renewed += rest;
    if renewed != text {
        std::fs::write(path, renewed).unwrap();
    }
}

#[test]
fn the_readmes_run_is_real() {
    assert_true("README.md");
}

#[test]
fn getting_started_is_real() {
    assert_true("docs/getting-started.md");
}
