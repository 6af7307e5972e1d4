//! Runs the examples that need no model.

#[test]
fn the_editor_edits_a_buffer_draws_its_part_and_completes() -> std::io::Result<()> {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_editor")).output()?;
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !shown.contains(".env"), "{output:?}");
    Ok(())
}

#[test]
fn the_extensions_all_take_effect() -> std::io::Result<()> {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_extending")).output()?;
    let expected = "[The call did not run: commands are off here.]\nI may not run that.\n\
                    [To the model: Look over your answer once more.]\nThat still holds.\n\
                    The conversation is now a summary.\nTurns so far: 1\n";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    Ok(())
}
