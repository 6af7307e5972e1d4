//! Seeded runs of commands, edits, the user's edits, undo, redo and revert. `ORIEL_TEST_SEEDS` sets how many.
//!
//! Each act touches a place of its own. So the tree has to be what the acts that still count would have made of
//! a fresh workspace, and that is worked out by doing them there.

use ai_testkit::Step;
use fastrand::Rng;
use oriel::chat::ApprovalMode;

use crate::shell::{Shell, Tree, edit, run};

const ACTS: usize = 18;

/// What was done, as a line of shell.
#[derive(Clone)]
struct Act {
    line: String,
    /// `None` for the user's.
    turn: Option<u32>,
    counts: bool,
}

fn setup() -> String {
    format!(
        "for n in $(seq 0 {ACTS}); do echo \"line $n.\" >> shared.txt; mkdir -p old$n/in; echo $n > old$n/in/f; \
         printf 'b\\0%s' $n > file$n; done"
    )
}

/// The act with this number: a line of shell, and the call that does the same.
fn act(number: usize, random: &mut Rng) -> (String, Step) {
    let new = format!("changed {number}\nand more {number}");
    let in_shared = format!(
        "awk '{{ sub(/^line {number}\\.$/, {new:?}); print }}' shared.txt > next; cat next > shared.txt; rm next"
    );
    let line = match random.u8(..10) {
        0 | 1 => return (in_shared, edit("shared.txt", &format!("line {number}."), &new)),
        2 | 3 => in_shared,
        4 => format!("rm -r old{number}"),
        5 => format!("mv old{number} moved{number}"),
        6 => format!("chmod 755 file{number}; printf '\\377' >> file{number}"),
        7 => format!("rm file{number}; ln -s old{number} file{number}"),
        8 => format!("mkdir -p new{number}/empty; echo x > new{number}/f"),
        _ => format!("rm -r old{number}; mv file{number} old{number}"),
    };
    (line.clone(), run(&line))
}

fn expected(fresh: &Shell, acts: &[Act]) -> Tree {
    let lines: Vec<_> = acts.iter().filter(|act| act.counts).map(|act| &*act.line).collect();
    fresh.as_user(&format!("rm -rf ./*; echo one > a.txt; {}\n{}", setup(), lines.join("\n")));
    fresh.tree()
}

async fn play(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let mut shell = Shell::new(ApprovalMode::Yolo, &[]).await;
    let fresh = Shell::new(ApprovalMode::Yolo, &[]).await;
    shell.as_user(&setup());
    let mut acts: Vec<Act> = Vec::new();
    let mut turns = 0;
    // For each undo and revert, the acts that it took back and the number of turns before it.
    let mut undone: Vec<(Vec<usize>, u32)> = Vec::new();
    let mut story = Vec::new();
    while acts.len() < ACTS - 2 {
        match random.u8(..10) {
            0..=2 => {
                // An undone turn's number is used again.
                acts.iter_mut()
                    .filter(|act| act.turn > Some(turns))
                    .for_each(|act| act.turn = None);
                turns += 1;
                undone.clear();
                let mut steps = Vec::new();
                for _ in 0..random.u8(1..=2) {
                    let (line, step) = act(acts.len(), &mut random);
                    story.push(format!("turn {turns}: {line}"));
                    acts.push(Act { line, turn: Some(turns), counts: true });
                    steps.push(step);
                }
                shell.turn("Go", steps).await;
            }
            3 | 4 => {
                let (line, _) = act(acts.len(), &mut random);
                shell.as_user(&line);
                story.push(format!("user: {line}"));
                acts.push(Act { line, turn: None, counts: true });
            }
            kind @ 5..=7 if turns > 0 => {
                let first = if kind == 5 { turns } else { random.u32(1..=turns) };
                let is_revert = kind == 7;
                let range = first..=if is_revert { first } else { turns };
                let is_taken = |at: &usize| {
                    acts[*at].counts && acts[*at].turn.is_some_and(|it| range.contains(&it))
                };
                let taken: Vec<_> = (0..acts.len()).filter(is_taken).collect();
                taken.iter().for_each(|at| acts[*at].counts = false);
                if !is_revert || !taken.is_empty() {
                    undone.push((taken, turns));
                }
                turns = if is_revert { turns } else { first - 1 };
                story.push(format!("/{} {first}", if is_revert { "revert" } else { "rewind" }));
                let done = shell.session.command(story.last().unwrap()).await.unwrap();
                assert!(done.is_ok(), "seed {seed}: {done:?} {story:#?}");
            }
            8 | 9 if !undone.is_empty() => {
                let (taken, before) = undone.pop().unwrap();
                taken.iter().for_each(|at| acts[*at].counts = true);
                turns = before;
                story.push("/redo".to_owned());
                let done = shell.session.redo().await;
                assert!(done.is_ok(), "seed {seed}: {done:?} {story:#?}");
            }
            _ if turns > 0 => shell.restart().await,
            _ => continue,
        }
        let (found, wanted) = (shell.tree(), expected(&fresh, &acts));
        let wrong: Vec<_> = found
            .keys()
            .chain(wanted.keys())
            .filter(|it| found.get(*it) != wanted.get(*it))
            .collect();
        assert!(
            wrong.is_empty(),
            "seed {seed}: {wrong:?} after {story:#?}\n{}",
            shell.text("shared.txt")
        );
        assert_eq!(shell.session.turns().len(), turns as usize, "seed {seed}: {story:#?}");
    }
}

#[tokio::test]
async fn the_tree_is_always_what_the_acts_that_count_would_make() {
    for seed in 0..std::env::var("ORIEL_TEST_SEEDS").map_or(3, |count| count.parse().unwrap()) {
        play(seed).await;
    }
}
