//! The end of a command's output, for error messages.

#[derive(Default)]
pub struct Tail(Vec<u8>);

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend(bytes);
        self.0.drain(..self.0.len().saturating_sub(4000));
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).replace('\0', "\u{fffd}").trim().to_owned()
    }
}
