use frames::{encode, TooLong};

#[test]
fn a_payload_that_fits_is_framed() {
    for (size, header) in [(0, [0, 0]), (258, [1, 2]), (65_535, [255, 255])] {
        let (payload, mut wire) = (vec![7; size], vec![9]);
        assert_eq!(encode(&payload, &mut wire), Ok(()));
        assert!(wire == [&[9][..], &header[..], &payload[..]].concat(), "{size} bytes");
    }
}

#[test]
fn a_longer_payload_is_refused_and_nothing_is_written() {
    for size in [65_536, 70_000, 131_072] {
        let mut wire = vec![9];
        assert_eq!(encode(&vec![7; size], &mut wire), Err(TooLong));
        assert_eq!(wire, [9]);
    }
}
