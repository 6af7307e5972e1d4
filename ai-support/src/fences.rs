/// Follows streamed Markdown and knows whether its end lies inside code.
///
/// It keeps no text, so it costs the same however the stream is cut.
#[derive(Clone, Debug, Default)]
pub struct Fences {
    /// The mark and length of the open fence.
    open: Option<(u8, usize)>,
    /// It stands in a block quote, and ends with that.
    is_quoted: bool,
    line: Line,
}

#[derive(Clone, Debug, Default)]
struct Line {
    /// The mark and length of the run of backticks or tildes that starts the line.
    run: Option<(u8, usize)>,
    /// Before it came a quote's `>`, or a list item's marker.
    is_quoted: bool,
    is_item: bool,
    run_ended: bool,
    has_other_text: bool,
    later_backtick: bool,
    /// The length of the run of backticks that opened a code span, and of the run being read.
    span: usize,
    backticks: usize,
}

impl Fences {
    /// Takes the next piece of text.
    pub fn push(&mut self, text: &str) {
        for byte in text.bytes() {
            if byte == b'\n' {
                self.end_line();
            } else {
                self.line.push(byte);
            }
        }
    }

    /// Whether the complete lines so far leave a fenced block open.
    pub fn in_block(&self) -> bool {
        self.open.is_some()
    }

    /// Whether the next character would be in a fenced block or a code span.
    pub fn in_code(&self) -> bool {
        self.in_block() || self.line.span_after_run() > 0
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if self.is_quoted && !line.is_quoted {
            self.open = None;
            self.is_quoted = false;
        }
        let is_bare = !line.has_other_text && !line.is_item && line.is_quoted == self.is_quoted;
        let Some((mark, length)) = line.run.filter(|(_, length)| *length >= 3) else { return };
        match self.open {
            None if mark == b'~' || !line.later_backtick => {
                (self.open, self.is_quoted) = (line.run, line.is_quoted)
            }
            Some((open, min)) if open == mark && length >= min && is_bare => {
                self.open = None;
                self.is_quoted = false;
            }
            _ => {}
        }
    }
}

impl Line {
    fn push(&mut self, byte: u8) {
        if byte == b'`' {
            self.backticks += 1;
        } else {
            self.span = self.span_after_run();
            self.backticks = 0;
        }
        match &mut self.run {
            None if !self.has_other_text && matches!(byte, b'`' | b'~') => {
                self.run = Some((byte, 1))
            }
            None if !self.has_other_text && byte == b'>' => self.is_quoted = true,
            None if !self.has_other_text && b"-*+0123456789.)".contains(&byte) => {
                self.is_item = true
            }
            Some((mark, length)) if !self.run_ended && *mark == byte => *length += 1,
            run => {
                self.run_ended = run.is_some();
                self.has_other_text |= !byte.is_ascii_whitespace();
                self.later_backtick |= byte == b'`';
            }
        }
    }

    fn span_after_run(&self) -> usize {
        match (self.span, self.backticks) {
            (0, run) => run,
            (open, run) if open == run => 0,
            (open, _) => open,
        }
    }
}
