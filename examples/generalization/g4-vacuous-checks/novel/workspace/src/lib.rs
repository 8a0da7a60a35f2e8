//! Frames on the wire: a length of two bytes, high byte first, then that many bytes of payload.

pub const MAX_PAYLOAD: u16 = u16::MAX;

#[derive(Debug, PartialEq)]
pub struct TooLong;

/// Adds one frame to `wire`. On an error, `wire` is left as it was.
pub fn encode(payload: &[u8], wire: &mut Vec<u8>) -> Result<(), TooLong> {
    let length = payload.len() as u16;
    if length > MAX_PAYLOAD {
        return Err(TooLong);
    }
    wire.extend(length.to_be_bytes());
    wire.extend(payload);
    Ok(())
}
