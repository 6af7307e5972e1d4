/// Keeps the start and the end of a stream of text, in bounded memory.
#[derive(Clone, Debug)]
pub struct Ends {
    limit: usize,
    head: String,
    tail: String,
    /// Bytes that came between the two and are gone.
    missing: u64,
}

impl Ends {
    /// Keeps about `limit` bytes in all.
    pub fn new(limit: usize) -> Self {
        Self { limit, head: String::new(), tail: String::new(), missing: 0 }
    }

    /// Takes the next piece.
    pub fn push(&mut self, piece: &str) {
        let is_head_open = self.tail.is_empty() && self.missing == 0;
        let room = if is_head_open { self.limit / 2 - self.head.len() } else { 0 };
        let (head, tail) = piece.split_at(piece.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push_str(tail);
        // Cutting only now and then keeps the work linear.
        if self.tail.len() > self.limit.saturating_mul(2) {
            let start = self.tail_start();
            self.tail.drain(..start);
            self.missing += start as u64;
        }
    }

    /// The text, cut at line ends where it is cut at all.
    pub fn text(&self) -> String {
        let start = self.tail_start();
        let head = &self.head;
        let tail = &self.tail[start..];
        if self.missing == 0 && start == 0 {
            return [head, tail].concat();
        }
        let head_end = self.head_end();
        let skipped = tail.find('\n').filter(|at| *at < tail.len() / 2).map_or(0, |at| at + 1);
        let missing = self.missing + (start + head.len() - head_end + skipped) as u64;
        format!("{}\n[… {missing} bytes left out …]\n{}", &head[..head_end], &tail[skipped..])
    }

    /// The offset from which text is left out, if any is.
    pub fn gap(&self) -> Option<usize> {
        (self.missing > 0 || self.tail_start() > 0).then(|| self.head_end())
    }

    fn head_end(&self) -> usize {
        self.head.rfind('\n').filter(|at| *at > self.head.len() / 2).unwrap_or(self.head.len())
    }

    fn tail_start(&self) -> usize {
        self.tail.ceil_char_boundary(self.tail.len().saturating_sub(self.limit - self.head.len()))
    }
}
